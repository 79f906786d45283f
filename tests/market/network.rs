//! The market over cells, named links and the reliable transport, and what a run says of them.

use gridwitness::Scenario;
use gridwitness::market_bid::Settings;
use gridwitness_sim_core::Source;
use gridwitness_verifier::Verdict;

use crate::{Recorded, run, scenario};

const MESH: &str = "rf-mesh";
const HOUR: &str = "duration=1h";

#[test]
fn the_reliable_transport_turns_a_meshs_loss_into_delay() {
    // A broadcast that leaves before a bid has come is a violation, so it must wait for retries.
    for reply in ["market.reply=unicast", "market={ reply = 'broadcast', bid_window = '2min' }"] {
        let lossy = run(MESH, &[HOUR, reply, "network.transport=datagram"]);
        assert_eq!((lossy.verdict, lossy.network.reliable), (Verdict::Violated, None));
        assert!(lossy.network.dropped_by.loss > 50);

        let reliable = run(MESH, &[HOUR, reply]);
        assert_eq!((reliable.verdict, reliable.network.dropped), (Verdict::Held, 0));
        assert!(reliable.network.reliable.unwrap().retransmissions > 50);
        let (with, without) = (reliable.network.latency["Bid"], lossy.network.latency["Bid"]);
        assert_eq!(with.count, 150 * 12);
        assert!(with.p50_s < with.p95_s && with.p95_s < with.p99_s && with.p99_s < with.max_s);
        assert!(with.p99_s > 4.0 && without.p99_s < 4.0);
    }
}

#[test]
fn links_are_recorded_without_changing_the_run() {
    for name in ["lossy-market", MESH] {
        let recorded = Recorded::new(name, &[HOUR, "record.links=true", "record.interval=7s"]);
        let plain = Recorded::new(name, &[HOUR, "record.links=false"]);
        assert_eq!(recorded.summary, plain.summary);
        assert!(!plain.folder.path().join("links.csv").exists());
    }
    let lossy = Recorded::new("lossy-market", &[HOUR, "record.links=true"]);
    let lost = lossy.column("links.csv", "loss");
    assert_eq!(lost.len(), 2 * 32);
    assert_eq!(lost.iter().sum::<f64>(), lossy.summary.network.dropped as f64);
}

#[test]
fn a_resolved_scenario_keeps_its_layout() {
    let resolved = scenario(MESH, &[]).resolved();
    let read = Scenario::<Settings>::parse(Source::new("resolved", resolved), "", &[]).unwrap();
    assert_eq!(read.common.network, scenario(MESH, &[]).common.network);
}

#[test]
fn a_warmup_is_left_out_of_the_networks_totals() {
    let late = "faults.late={ kind = 'delay', message = 'BidRsp', until = '30min', by = '6min' }";
    let warm = Recorded::new("market-bid", &[HOUR, "warmup=30min", late, "record.links=true"]);
    let network = &warm.summary.network;
    // The last replies of the warm-up are still in flight when it ends.
    assert_eq!((network.sent, network.delivered), (6 * 60 + 30, 6 * 60 + 30));
    assert_eq!((network.fault_hits["late"], warm.summary.warnings.len()), (0, 0));
    assert_eq!(warm.column("links.csv", "frames")[0], 6.0 * 30.0);
}

#[test]
fn a_fault_that_hits_nothing_is_pointed_out() {
    let summary = run(
        "market-bid",
        &[
            HOUR,
            "faults.between={ kind = 'drop', from = '1min', until = '4min' }",
            "faults.down={ kind = 'outage', node = 'router-0', until = '1min' }",
        ],
    );
    assert_eq!(Vec::from_iter(summary.network.fault_hits.into_values()), [0, 30]);
    assert_eq!(summary.warnings, ["the fault `between` hit no message, so it tested nothing"]);
}
