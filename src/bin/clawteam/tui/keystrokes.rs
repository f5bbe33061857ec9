//! What a terminal sends for a key, so that it can be passed on to an agent.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const ESCAPE: &str = "\x1b";

/// Whether it is Ctrl-], which ends the passing of keys. A terminal sends the same byte for Ctrl-5.
pub fn is_leave_key(key: KeyEvent) -> bool {
    key.modifiers == KeyModifiers::CONTROL && matches!(key.code, KeyCode::Char(']' | '5'))
}

/// `None` for a key that is not passed on.
pub fn bytes_of(key: KeyEvent, has_application_cursor: bool) -> Option<Vec<u8>> {
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    let cursor_key =
        |letter: char| format!("{ESCAPE}{}{letter}", if has_application_cursor { 'O' } else { '[' });

    let sent = match key.code {
        KeyCode::Char(letter @ 'a'..='z') if has_control => char::from(letter as u8 - b'a' + 1).into(),
        KeyCode::Char(_) if has_control => return None,
        KeyCode::Char(letter) => letter.into(),
        KeyCode::Enter => "\r".into(),
        KeyCode::Esc => ESCAPE.into(),
        KeyCode::Tab => "\t".into(),
        KeyCode::BackTab => "\x1b[Z".into(),
        KeyCode::Backspace => "\x7f".into(),
        KeyCode::Delete => "\x1b[3~".into(),
        KeyCode::PageUp => "\x1b[5~".into(),
        KeyCode::PageDown => "\x1b[6~".into(),
        KeyCode::Up => cursor_key('A'),
        KeyCode::Down => cursor_key('B'),
        KeyCode::Right => cursor_key('C'),
        KeyCode::Left => cursor_key('D'),
        KeyCode::End => cursor_key('F'),
        KeyCode::Home => cursor_key('H'),
        _ => return None,
    };
    let prefix = if key.modifiers.contains(KeyModifiers::ALT) { ESCAPE } else { "" };
    Some(format!("{prefix}{sent}").into_bytes())
}
