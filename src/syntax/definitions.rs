//! Which names a file seems to define, found without parsing it, so that a file with a mistake in it can be named too.

use super::lexer::{Kind, continues_name, token_at};

/// Every name that the text binds or defines as a module, and perhaps a few more.
pub(crate) fn defined_names(text: &str) -> Vec<&str> {
    let is_name_character = |character: char| u8::try_from(character).is_ok_and(continues_name);
    let last_name = |before: &'_ str| before.trim_end_matches(is_name_character).len()..before.len();
    let mut names = Vec::new();
    for (bracket, _) in text.match_indices('(') {
        let name = last_name(text[..bracket].trim_end());
        let before = text[..name.start].trim_end_matches([' ', '\t']);
        let follows_operator = before.ends_with(|last| "=(,+-*/%{<>&|!:?".contains(last));
        let has_typed_parameter = || token_at(text, token_at(text, bracket + 1).end).kind == Kind::Colon;
        if !name.is_empty()
            && (before.is_empty() || before.ends_with('\n') || !follows_operator && has_typed_parameter())
        {
            names.push(&text[name]);
        }
    }
    for (bind, _) in text.match_indices(":=") {
        let targets = text[..bind].trim_end();
        let start = match targets.strip_suffix(')') {
            Some(tuple) => {
                tuple.trim_end_matches(|c: char| is_name_character(c) || c == ',' || c.is_whitespace()).len()
            }
            // The name may have a type after it.
            None => match targets[..last_name(targets).start].trim_end().strip_suffix(':') {
                Some(typed) => last_name(typed.trim_end()).start,
                None => last_name(targets).start,
            },
        };
        names.extend(targets[start..].split(|character| !is_name_character(character)).filter(|name| !name.is_empty()));
    }
    names
}
