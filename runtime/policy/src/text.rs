//! Text that a person will read, and names that a server may read in more than one way.

/// What stands in for a secret. A request body that holds it is refused.
pub const MASK: &str = "[masked by Sallyport]";

/// Spells out each character that a reader would not see, so that none can hide or reorder text.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_invisible(letter) => shown.extend(letter.escape_unicode()),
            _ => shown.push(letter),
        }
    }
    shown
}

/// Control characters, Unicode's default-ignorable code points, and its line separators.
pub fn is_invisible(letter: char) -> bool {
    letter.is_control()
        || matches!(u32::from(letter),
            0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
            | 0x200B..=0x200F | 0x2028..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F
            | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A
            | 0xE0000..=0xE0FFF)
}

/// Lower case. Upper-casing first also folds the letters (ſ, ı) that a server may take for ASCII.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_uppercase().to_lowercase().replace('\u{307}', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelt_out() {
        let shown = visible("a\u{202e}\u{e0041}\u{9b}\r\n\té");
        assert_eq!(shown, "a\\u{202e}\\u{e0041}\\u{9b}\\r\\n\\té");
    }

    #[test]
    fn look_alike_letters_fold_to_ascii() {
        assert_eq!(fold("PaſſwordHıstory\u{212a}İ"), "passwordhistoryki");
    }
}
