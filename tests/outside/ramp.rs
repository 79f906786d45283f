//! The built-in controller again, for cooling, from nothing but the frames.

use serde_json::{Value, json};

use crate::{Client, integer, number, rows};

#[derive(Clone, Copy, Default)]
struct Home {
    mean: f64,
    deviation: f64,
    round: u64,
    base: f64,
    order: (f64, f64),
    late_after: Option<u64>,
}

pub(crate) struct Ramp {
    welcome: Value,
    homes: Vec<Home>,
}

/// Plays one run after its `hello`, and gives the frames after the welcome.
pub(crate) fn play(mut client: Client) -> Vec<Value> {
    let mut ramp = Ramp::new(client.read("welcome"));
    client.serve(|frame| ramp.answer(frame))
}

fn add(batch: &mut Value, row: Value) {
    for (key, cell) in row.as_object().unwrap() {
        let column = &mut batch[key];
        match column.as_array_mut() {
            Some(cells) => cells.push(cell.clone()),
            None => *column = json!([cell]),
        }
    }
}

impl Ramp {
    pub(crate) fn new(welcome: Value) -> Self {
        let [mean, deviation] =
            ["initial_price", "initial_deviation"].map(|key| number(&welcome["market"][key]));
        let home = Home { mean, deviation, ..Home::default() };
        Self { homes: vec![home; rows(&welcome["homes"]["name"]).len()], welcome }
    }

    pub(crate) fn answer(&mut self, frame: &Value) -> Value {
        let mut actions = json!({ "type": "actions", "time_ns": frame["time_ns"] });
        for batch in rows(&frame["inputs"]) {
            (0..rows(&batch["home"]).len()).for_each(|row| self.handle(batch, row, &mut actions));
        }
        actions
    }

    fn handle(&mut self, batch: &Value, row: usize, actions: &mut Value) {
        let index = integer(&batch["home"][row]) as usize;
        let (home, own) = (&mut self.homes[index], |key: &str| &self.welcome["homes"][key][index]);
        let half = |is_high| match is_high {
            true => (number(own("range_high_k")), number(own("ramp_high"))),
            false => (-number(own("range_low_k")), number(own("ramp_low"))),
        };
        match (batch["kind"].as_str().unwrap(), home.late_after) {
            ("round_start", _) => {
                (home.round, home.base) =
                    (integer(&batch["round"]), number(&batch["base_degc"][row]));
                let strain = number(&batch["air_degc"][row]) - home.base;
                let ((range, slope), watts) = (half(strain > 0.0), number(&batch["demand_w"][row]));
                home.order = match strain {
                    _ if strain < -range => (0.0, 0.0),
                    _ if strain > range => (number(&self.welcome["market"]["price_cap"]), watts),
                    _ => (home.mean + strain * slope * home.deviation / range, watts),
                };
            }
            (_, None) => return,
            ("reply", _) if batch["round"] != home.round => return,
            ("reply", Some(late))
                if integer(&batch["at_ns"][row]) <= late || own("on_timeout") != "rebid" =>
            {
                (home.mean, home.deviation) = (number(&batch["mean"]), number(&batch["deviation"]));
                let above = number(&batch["price"]) - home.mean;
                let (range, slope) = half(above > 0.0);
                let to = home.base + (above / (slope * home.deviation)).clamp(-1.0, 1.0) * range;
                home.late_after = None;
                let row = json!({ "home": index, "round": home.round, "setpoint_degc": to });
                return add(&mut actions["setpoints"], row);
            }
            _ => {}
        }
        let late = integer(&actions["time_ns"]) + integer(own("response_timeout_ns"));
        home.late_after = Some(late);
        let (price, watts) = home.order;
        let bid =
            json!({ "home": index, "round": home.round, "price": price, "quantity_w": watts });
        add(&mut actions["bids"], bid);
        if own("on_timeout") == "resend" {
            add(&mut actions["timers"], json!({ "home": index, "at_ns": late }));
        }
    }
}
