//! Text as people type and save it.

use std::borrow::Cow;

use blake2::{Blake2s256, Digest};

use super::{Error, Result};

const LONGEST_WHOLE_LIST: usize = 12;
const SHOWN_AT_START: usize = 8;
const SHOWN_AT_END: usize = 2;

/// Decodes UTF-8, or what a byte order mark announces. `what` names the source in an error.
pub fn decode<'a>(bytes: &'a [u8], what: &str) -> Result<Cow<'a, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::invalid(format!("{what} is not UTF-8 text")).hint("save or convert it as UTF-8")),
    }
}

/// Whether two words differ only in letter case, outer spaces, or `-` or a space for `_`.
pub fn same_word(one: &str, other: &str) -> bool {
    one == other || fold(one).eq(fold(other))
}

/// The one spelling of all that are the [`same_word`].
pub(crate) fn folded(word: &str) -> String {
    fold(word).collect()
}

pub(super) fn fold(word: &str) -> impl Iterator<Item = char> {
    word.trim()
        .chars()
        .map(|letter| if matches!(letter, '-' | ' ') { '_' } else { letter.to_ascii_lowercase() })
}

/// The word in `known` that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed: String = typed.chars().take(80).collect::<String>().to_lowercase();
    let distance_to = |word: &str| strsim::damerau_levenshtein(&typed, &word.to_lowercase());
    let (distance, word) = known.iter().map(|word| (distance_to(word), *word)).min()?;
    // With more than a third of it changed, it is another word.
    (distance <= typed.len().div_ceil(3)).then_some(word)
}

/// Joins words, leaving out the middle of a long list.
pub fn brief_list(words: &[impl AsRef<str>], separator: &str) -> String {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    if words.len() <= LONGEST_WHOLE_LIST {
        return words.join(separator);
    }
    let first = &words[..SHOWN_AT_START];
    let last = &words[words.len() - SHOWN_AT_END..];
    let gap = format!("({} more)", words.len() - first.len() - last.len());
    [first, &[&gap], last].concat().join(separator)
}

/// Spells out whatever could steer a terminal, keeping line breaks and tabs.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let steers = |character: char| {
        (character.is_control() && !matches!(character, '\n' | '\t'))
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if steers(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe.into()
}

/// Whether a terminal would act on `character`, or give it no room. Line breaks and tabs do not count.
pub(crate) fn is_invisible(character: char) -> bool {
    !matches!(character, '\n' | '\t') && unicode_width::UnicodeWidthChar::width(character).unwrap_or(0) == 0
}

/// The start of `text`, on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut characters =
        text.trim().chars().map(|character| if character.is_whitespace() { ' ' } else { character });
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Quotes one word for a POSIX shell. A NUL, which no shell can hold, is dropped.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

/// A hash of `bytes`, as 64 hexadecimal digits.
pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Blake2s256::digest(bytes))
}
