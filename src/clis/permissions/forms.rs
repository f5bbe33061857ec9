//! The command lines that are safe to run unasked, as regular expressions.
//!
//! A list of what is forbidden can be quoted around, as in `--out''put`. So these say what is allowed:
//! words that the shell takes literally, and for git only known options, and paths that stay below the
//! working directory. A redirection, a substitution or a variable's assignment matches nothing.
//!
//! The expressions mean the same to JavaScript and to RE2. Gemini accepts a quantifier only straight
//! after a group, and takes `*`, `+`, `?` or `{` for one even in a class, so those are written in hex.

use super::Permissions;

/// The letters of other scripts, as a range in a class.
const LETTERS: &str = "\u{c0}-\u{d7ff}";

/// The options of one of git's commands that neither name a file nor start a program.
struct GitCommand {
    start: &'static str,
    /// Those that stand alone, as alternatives.
    switches: &'static str,
    /// Those that are followed by any text, each with what parts it from that text.
    with_text: Option<&'static str>,
}

const SHOWING_SWITCHES: &str = "-[pswbuM]|-(U|n|n |)([0-9])+|--(stat|shortstat|numstat|summary|name-only|\
    name-status|patch|no-patch|no-color|no-ext-diff|word-diff|check|quiet|exit-code|cached|staged|merge-base|\
    oneline|graph|decorate|all|reverse|follow|merges|no-merges|first-parent)";
const SHOWING_WITH_TEXT: &str =
    "--(format|pretty|date|since|until|author|grep|max-count|unified|diff-filter)=|-[SG] ";

const GIT_COMMANDS: [GitCommand; 7] = [
    GitCommand {
        start: "git status",
        switches: "-([sbvz])+|-u(no|all|)|--(short|branch|ignored|porcelain(=v[12]|)|untracked-files(=no|=all|))",
        with_text: None,
    },
    GitCommand {
        start: "git add",
        switches: "-([AuNnv])+|--(all|update|intent-to-add|dry-run|verbose)",
        with_text: None,
    },
    GitCommand { start: "git rm", switches: "-([rfqn])+|--(cached|force|quiet|dry-run)", with_text: None },
    GitCommand {
        start: "git commit",
        switches: "-([aqs])+|--(all|quiet|signoff|amend|no-edit|allow-empty)",
        with_text: Some("-([aqs])*m |--message[ =]"),
    },
    GitCommand { start: "git diff", switches: SHOWING_SWITCHES, with_text: Some(SHOWING_WITH_TEXT) },
    GitCommand { start: "git log", switches: SHOWING_SWITCHES, with_text: Some(SHOWING_WITH_TEXT) },
    GitCommand { start: "git show", switches: SHOWING_SWITCHES, with_text: Some(SHOWING_WITH_TEXT) },
];

/// What may stand between two commands of one line.
pub const SEPARATOR: &str = r"( |)(&&|\|\||\||;)( |)";

/// How a CLI spells the command line that it matches.
#[derive(Clone, Copy)]
pub enum Spelling {
    Plain,
    /// As the inside of a JSON string.
    Json,
}

/// One command that may run unasked.
pub struct Form {
    /// Its first words.
    pub start: String,
    /// What the whole command must match.
    pub pattern: String,
}

/// Every command that `permissions` allow.
pub fn allowed(permissions: &Permissions, spelling: Spelling) -> Vec<Form> {
    let mut forms = Vec::new();
    for command in &GIT_COMMANDS {
        let pattern = format!("{}( ({}))*( 2>&1|)", command.start, git_argument(command, spelling));
        forms.push(Form { start: command.start.into(), pattern });
    }
    for start in permissions.commands_besides_git() {
        let pattern = format!("{}{}", literal(start, spelling), any_arguments(spelling));
        forms.push(Form { start: start.into(), pattern });
    }
    forms
}

/// Any number of words, each after a space. Only patterns of file names and our own variables expand.
pub fn any_arguments(spelling: Spelling) -> String {
    let bare = format!(r"[\w./:=@%,~^\x2a\x2b\x3f{LETTERS}-]");
    let quote = spelling.double_quote();
    let variable = r"\$CLAWTEAM_([A-Z_])+";
    format!("( ({bare}|{}|{variable}|{quote}{variable}{quote})+)*( 2>&1|)", quoted_text(spelling))
}

/// What matches `text` and nothing else.
pub fn literal(text: &str, spelling: Spelling) -> String {
    let mut pattern = String::new();
    for character in text.chars() {
        match character {
            '"' => pattern.push_str(spelling.double_quote()),
            '\\' => pattern.push_str(spelling.backslash()),
            _ if character.is_ascii_punctuation() => pattern += &format!(r"\x{:02x}", u32::from(character)),
            _ => pattern.push(character),
        }
    }
    pattern
}

fn git_argument(command: &GitCommand, spelling: Spelling) -> String {
    let quote = spelling.double_quote();
    let bare = git_operand("");
    let spaced = git_operand(" ");
    let mut argument = format!(r"{}|--|\.|{bare}|'{spaced}'|{quote}{spaced}{quote}", command.switches);

    if let Some(options) = command.with_text {
        // No pattern of file names, which could become several words.
        let text = format!(r"([\w./:=@%,{LETTERS}-]|{})+", quoted_text(spelling));
        argument += &format!("|({options}){text}");
    }
    argument
}

/// A revision, or a path that neither starts at the root nor climbs, since `git diff` reads any file that
/// it is given. It starts with a letter, so that it cannot be an option, nor expand to one.
fn git_operand(more_characters: &str) -> String {
    let letter = format!(r"[\w@{LETTERS}]");
    let later = format!(r"[\w@.:=,~^\x2a\x2b{more_characters}{LETTERS}-]");
    format!(r"(\./|)(\.|){letter}({later}|/(\.|){letter}|/\x2a)*(/|)")
}

/// Text in single quotes, or in double quotes with nothing that the shell would expand.
fn quoted_text(spelling: Spelling) -> String {
    let quote = spelling.double_quote();
    let backslash = spelling.backslash();
    let line_break_or_tab = match spelling {
        Spelling::Plain => r"[\n\t]",
        Spelling::Json => r"\\[nt]",
    };

    let in_single = format!(r#"[^'"\\\x00-\x1f]|{quote}|{backslash}|{line_break_or_tab}"#);
    let escaped = format!(r#"{backslash}([^"\\\x00-\x1f]|{quote}|{backslash})"#);
    let in_double = format!(r#"[^$`"\\\x00-\x1f]|{escaped}|{line_break_or_tab}"#);
    format!("'({in_single})*'|{quote}({in_double})*{quote}")
}

impl Spelling {
    fn double_quote(self) -> &'static str {
        match self {
            Self::Plain => r#"""#,
            Self::Json => r#"\\""#,
        }
    }

    fn backslash(self) -> &'static str {
        match self {
            Self::Plain => r"\\",
            Self::Json => r"\\\\",
        }
    }
}
