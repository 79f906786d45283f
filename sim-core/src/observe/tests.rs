use std::io;

use super::*;
use crate::SimTime;

fn expose(probe: &mut Probe, fields: &[Field]) -> SiteId {
    let (kind, fields, location) = (SiteKind::Tick, fields.to_vec(), Location::caller());
    probe.expose(Site { kind, type_name: "Meter", method: "sync", caller: None, fields, location })
}

#[test]
fn only_selected_sites_are_asked_and_logged() {
    let mut probe = Probe::default();
    let fields = [Field::of::<i32>("step"), Field::of::<Option<f64>>("volts")];
    let [ignored, selected] = [(); 2].map(|()| expose(&mut probe, &fields));
    probe.select(selected);
    let at = SimTime::from_nanos(5);
    probe.set_time(at);
    probe.hit(ignored, |_| panic!("an unselected site was asked for values"));
    probe.hit(SiteId::UNEXPOSED, |_| panic!("an unexposed site was asked for values"));
    probe.hit(selected, |record| record.put([(-2).word(), None::<f64>.word()]));
    let values = &[Word(-2i64 as u64), Word::ABSENT];
    let logged = Probe::HAS_SITES.then_some(Observation { at, site: selected, values });
    assert_eq!(Vec::from_iter(probe.observations()), logged.as_slice());
}

#[test]
fn a_miss_is_logged_if_anybody_wants_it() {
    let mut probe = Probe::default();
    let fields = [Field::of::<bool>("result"), Field::of::<u32>("round")];
    let [unwanted, wanted] = [(); 2].map(|()| expose(&mut probe, &fields));
    probe.select(wanted);
    for site in [unwanted, wanted] {
        probe.select_hits(site);
        probe.miss(site);
    }
    let miss = Observation { at: SimTime::ZERO, site: wanted, values: &[Word(0), Word::ABSENT] };
    assert_eq!(Vec::from_iter(probe.observations()), [miss]);
}

/// Keeps every chunk, and fails once it has this many.
struct Keeper(Vec<Log>, usize);

impl Reader for Keeper {
    fn read(&mut self, log: &mut Log) -> io::Result<()> {
        assert!(self.0.len() < self.1, "it was given a chunk after it had failed");
        self.0.push(std::mem::take(log));
        if self.0.len() < self.1 { Ok(()) } else { Err(io::Error::other("full")) }
    }
}

const PASSES: u64 = 10_000;

/// Counts up through a narrow site and a wide one by turns, all at one instant.
fn count_up(reader: Option<Keeper>) -> Probe {
    let mut probe = Probe::default();
    reader.into_iter().for_each(|reader| probe.set_reader(reader));
    let sites =
        [1, 100].map(|width| (expose(&mut probe, &[Field::of::<u64>("n")].repeat(width)), width));
    for (n, &(site, width)) in (0..PASSES).zip(sites.iter().cycle()) {
        probe.select(site);
        probe.hit(site, |record| (0..width).for_each(|_| record.put([n.word()])));
    }
    probe
}

#[test]
fn a_reader_gets_one_long_instant_in_small_chunks() {
    let Keeper(chunks, _) = count_up(Some(Keeper(Vec::new(), usize::MAX))).take_reader().unwrap();
    assert!(chunks.iter().all(|chunk| chunk.observations().count() < 50));
    let whole = count_up(None);
    assert!(whole.observations().map(|seen| seen.values[0].0).eq(0..PASSES));
    assert!(chunks.iter().flat_map(Log::observations).eq(whole.observations()));
}

#[test]
fn a_failed_reader_is_reported_and_the_log_stays_small() {
    let mut probe = count_up(Some(Keeper(Vec::new(), 3)));
    assert!(probe.observations().count() < 50);
    assert_eq!(probe.reader_status().unwrap_err().to_string(), "full");
}

#[test]
fn a_site_s_file_begins_at_its_crate() {
    assert_eq!(
        from_crate("/builds/src/abc/market-bid/src/home/mod.rs"),
        "market-bid/src/home/mod.rs"
    );
    for relative in ["market-bid/src/home/mod.rs", "src/main.rs", "examples/meter/main.rs"] {
        assert_eq!(from_crate(relative), relative);
    }
}
