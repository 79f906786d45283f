//! Patterns with `*`, as the queries of mappings have them.

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split(['*']);
    let rest = text.strip_prefix(pieces.next().unwrap_or_default());
    let Some(last) = pieces.next_back() else { return rest == Some("") };
    let between = rest.and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["commit", "*", "**", "com*", "*mit", "c*m*t", "*commit*"] {
            assert!(fits(pattern, "commit"), "{pattern}");
        }
        for pattern in ["", "com", "Commit", "comm*mmit", "*t*c*", "c*m*m*m*t"] {
            assert!(!fits(pattern, "commit"), "{pattern}");
        }
    }
}
