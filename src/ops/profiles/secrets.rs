//! Telling what is a secret, so that it is never shown.

/// What is shown in a secret's place.
pub const HIDDEN: &str = "(hidden)";

const SECRET_WORDS: [&str; 8] =
    ["key", "apikey", "token", "secret", "password", "passwd", "credentials", "headers"];

/// Whether a variable's name says that it holds a secret.
pub fn is_secret(variable: &str) -> bool {
    variable.split('_').any(|word| SECRET_WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
}

/// `url` with its `user:password` hidden, if it has one.
pub fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{HIDDEN}{}", &rest[at..]),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::{is_secret, without_password};

    #[test]
    fn only_a_whole_word_of_a_name_marks_a_secret() {
        assert!(is_secret("MY_api_Key"));
        assert!(!is_secret("KEYBOARD_LAYOUT"));
    }

    #[test]
    fn a_password_is_hidden_but_an_at_sign_in_the_path_is_not_one() {
        assert_eq!(without_password("https://me:p@ss@example.test/v1"), "https://(hidden)@example.test/v1");
        assert_eq!(without_password("https://example.test/@me"), "https://example.test/@me");
    }
}
