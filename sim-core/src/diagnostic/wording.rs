//! Phrases that many messages share.

/// A longer name is no slip of the pen, and comparing names takes the product of their lengths.
const SLIP_LIMIT: usize = 200;

/// The one of `known` that `unknown` is likely to be a slip for.
pub fn nearest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    const ALIKE: f64 = 0.55;
    let unknown = (unknown.len() <= SLIP_LIMIT).then(|| unknown.to_lowercase())?;
    let likeness =
        |name: &S| strsim::normalized_damerau_levenshtein(&unknown, &name.as_ref().to_lowercase());
    let short = known.into_iter().filter(|name| name.as_ref().len() <= SLIP_LIMIT);
    let candidates = short.map(|name| (likeness(&name), name));
    let (likeness, name) = candidates.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= ALIKE).then_some(name)
}

/// The remedy for an unknown name: the nearest of `known`, or else the list of them.
pub fn suggest(unknown: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const LISTED: usize = 30;
    let known: Vec<_> = known.into_iter().collect();
    if let Some(name) = nearest(unknown, &known) {
        return format!("did you mean `{}`?", name.as_ref());
    }
    let names: Vec<_> =
        known.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match known.len() {
        0 => "there is none to choose from here".to_owned(),
        1..=LISTED => format!("choose from {}", names.join(", ")),
        _ => format!("choose from {} and more", names.join(", ")),
    }
}

/// `count` and `noun`, as in "1 home" or "30 homes".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
