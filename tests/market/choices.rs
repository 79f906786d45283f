//! What the market does about missing messages, its warm-up, and its further results.

use crate::{Recorded, run};

const MUTE: &str =
    r#"faults.mute={ kind = "drop", message = "Bid", from = "1h", homes = ["suburb-3"] }"#;

fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 1e-6, "{found} against {expected}");
}

#[test]
fn a_home_without_a_bid_is_left_out_or_its_last_bid_reused() {
    let with =
        |choice| Recorded::new("market-bid", &["duration=2h", "record.bids=true", MUTE, choice]);
    let excluded = with("market.without_bid=exclude");
    assert_eq!(excluded.column("clearings.csv", "bids"), [[30.0; 12], [29.0; 12]].concat());

    let reused = with("market.without_bid=reuse");
    assert_eq!(reused.column("clearings.csv", "bids"), [30.0; 24]);
    let mut own = reused.rows("bids.csv");
    own.retain(|row| row["home"] == "suburb-3");
    assert_eq!((own.len(), own[11]["kind"].as_str()), (24, "bid"));
    assert!(
        own[12..].iter().all(|row| row["kind"] == "reused" && row["price"] == own[11]["price"])
    );
    assert_eq!(reused.summary.network.sent, excluded.summary.network.sent, "it gets no reply");
}

#[test]
fn a_home_without_a_reply_keeps_its_setpoint_or_returns_to_its_base() {
    let deaf = r#"faults.deaf={ kind = "drop", message = "BidRsp", from = "1h" }"#;
    let setpoints = |choice| {
        let fixed = ["duration=2h", "homes.suburb.setpoint=24 degC", "record.homes=true"];
        let day = Recorded::new("market-bid", &[&fixed[..], &[deaf, choice]].concat());
        Vec::from_iter(day.column("homes.csv", "setpoint_degc").into_iter().step_by(30))
    };
    let (kept, base) =
        (setpoints("controller.without_reply=keep"), setpoints("controller.without_reply=base"));
    assert!(kept[11] != 24.0 && kept[11..].iter().all(|&setpoint| setpoint == kept[11]));
    assert_eq!((&base[..13], &base[13..]), (&kept[..13], &[24.0; 11][..]));
}

#[test]
fn a_warmup_is_simulated_but_left_out_of_the_totals() {
    let (whole, morning) = (run("market-bid", &[]), run("market-bid", &["duration=20h"]));
    let evening = Recorded::new("market-bid", &["warmup=20h"]);
    assert_eq!(evening.rows("clearings.csv").len(), 288);
    let highest = evening.column("load.csv", "total_kw")[240..].iter().fold(0.0, |a, &b| b.max(a));
    let evening = evening.summary;
    assert!((highest..whole.energy.peak_kw).contains(&evening.energy.peak_kw));
    assert_eq!(evening.energy.switches + morning.energy.switches, whole.energy.switches);
    assert_near(evening.energy.hvac_kwh + morning.energy.hvac_kwh, whole.energy.hvac_kwh);
    assert_eq!(evening.checks, whole.checks);

    let [whole, morning, evening] = [whole, morning, evening].map(|run| run.application.market);
    assert_eq!(evening.bids, 48 * 30);
    assert_near(evening.mean_bill + morning.mean_bill, whole.mean_bill);
    assert_near(evening.buyer_surplus + morning.buyer_surplus, whole.buyer_surplus);
    assert_near(evening.mean_price + 5.0 * morning.mean_price, 6.0 * whole.mean_price);
}

#[test]
fn the_bid_book_adds_up_to_the_totals_and_changes_no_result() {
    let day = Recorded::new("market-bid", &["record.bids=true"]);
    assert_eq!(day.summary.digest, run("market-bid", &[]).digest);
    let prices = day.column("clearings.csv", "price");
    let (mut bought, mut sold, mut buyers, mut sellers) = (0.0, 0.0, 0.0, 0.0);
    for row in day.rows("bids.csv") {
        let number = |column: &str| row[column].parse::<f64>().unwrap();
        let (kwh, gain) =
            (number("cleared_kw") / 12.0, number("price") - prices[number("round") as usize]);
        if row["kind"] == "offer" {
            (sold, sellers) = (sold + kwh, sellers - gain * kwh);
        } else {
            bought += kwh;
            buyers += if number("price") < 1.0 { gain * kwh } else { 0.0 };
        }
    }
    let market = &day.summary.application.market;
    assert_near(bought, market.cleared_kwh);
    assert_near(sold, market.cleared_kwh);
    // An award begins a bid window into its round, so a little of it is delivered in the next.
    for (booked, delivered) in [(buyers, market.buyer_surplus), (sellers, market.seller_surplus)] {
        assert!((0.97 * booked..=booked).contains(&delivered), "{delivered} of {booked}");
    }
    assert_near(market.consumed_kwh, day.summary.energy.total_kwh);
}

#[test]
fn late_bids_are_given_as_a_share() {
    let late = r#"faults.late={ kind = "delay", message = "Bid", by = "20s", until = "15min" }"#;
    assert_eq!(run("market-bid", &["duration=1h", late]).application.market.late_share, 0.25);
}
