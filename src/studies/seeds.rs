//! The seeds of a study, as they are written.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexSet;

const LIMIT: u64 = 100_000;
const HELP: &str = "give a count such as 20, or a list such as 3,5,8 or 101..120";

/// Which seeds to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seeds {
    /// This many, counting up from the scenario's own.
    Count(u64),
    /// These.
    List(Vec<u64>),
}

impl Seeds {
    /// The seeds for a scenario whose own is `first`.
    pub(crate) fn starting_at(&self, first: u64) -> Vec<u64> {
        match self {
            Self::Count(count) => (0..*count).map(|step| first.wrapping_add(step)).collect(),
            Self::List(seeds) => seeds.clone(),
        }
    }
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse::<u64>().map_err(|_| HELP.to_owned());
        let too_many = || format!("give from 1 to {LIMIT} seeds");
        if let Ok(count) = number(text) {
            return (1..=LIMIT).contains(&count).then_some(Self::Count(count)).ok_or_else(too_many);
        }
        let mut seeds = IndexSet::new();
        for item in text.trim().trim_end_matches(',').split(',') {
            let (first, last) = item.split_once("..").unwrap_or((item, item));
            let range = number(first)?..=number(last)?;
            if range.is_empty() {
                return Err(format!("`{}` is empty: put the smaller seed first", item.trim()));
            }
            for seed in range {
                if !seeds.insert(seed) {
                    return Err(format!("seed {seed} is given twice, but would show nothing new"));
                }
                if seeds.len() as u64 > LIMIT {
                    return Err(too_many());
                }
            }
        }
        Ok(Self::List(seeds.into_iter().collect()))
    }
}

/// As it is read, with each run of seeds as a range.
impl fmt::Display for Seeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seeds = match self {
            Self::Count(count) => return count.fmt(f),
            Self::List(seeds) => seeds,
        };
        let runs = seeds.chunk_by(|seed, next| seed.checked_add(1) == Some(*next));
        let items = runs.map(|run| match run {
            [seed] if seeds.len() > 1 => seed.to_string(),
            _ => format!("{}..{}", run[0], run[run.len() - 1]),
        });
        f.write_str(&Vec::from_iter(items).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_a_count_and_anything_else_a_list() {
        let seeds = |text: &str| text.parse::<Seeds>().map(|seeds| seeds.starting_at(7));
        assert_eq!(seeds("3"), Ok(vec![7, 8, 9]));
        assert_eq!(seeds("9, 1..3"), Ok(vec![9, 1, 2, 3]));
        assert_eq!(seeds("5,"), Ok(vec![5]));
        for text in ["3", "9,1..3", "5..5"] {
            assert_eq!(text.parse::<Seeds>().unwrap().to_string(), text);
        }
        for bad in ["", "0", "-1", "3..1", "1,1", "1.5", "0..18446744073709551615", "100001"] {
            assert!(seeds(bad).is_err(), "{bad}");
        }
    }
}
