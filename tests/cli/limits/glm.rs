//! GridLAB-D models that are large in an unusual way.

use super::{lines, refuses};
use crate::Desk;

#[test]
fn neither_a_property_nor_a_module_is_searched_for_among_all_others() {
    let desk = Desk::empty();
    let clock = "clock { starttime '2021-07-20 12:00:00'; stoptime '2021-07-20 14:00:00'; }";
    let properties = lines(60_000, |n| format!("P{n} 1; breaker_amps 200;"));
    desk.write("a.glm", format!("{clock} object house {{ {properties} }}"));
    desk.write("b.glm", lines(100_000, |n| format!("module m{n};")) + "nonsense");
    refuses(&desk, "import a.glm --out imported", &["results would change", "house.P0,"]);
    refuses(&desk, "import b.glm --out imported", &["b.glm:100001"]);
}
