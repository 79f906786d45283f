//! Model files under `init`, `validate` and `model export`.

use gridwitness::scenario::Builtin;

use crate::{Desk, assert_has};

#[test]
fn a_copy_of_a_built_in_model_is_that_model() {
    let desk = Desk::empty();
    for name in Builtin::Model.names() {
        assert_has(&desk.expect(0, &format!("init {name}")).stdout, &["model check"]);
        let validate = |file: &str| desk.json(0, &format!("validate {file}"));
        assert_eq!(validate(&format!("{name}.toml")), validate(name));
    }
    assert_has(&desk.expect(2, "model check cofee-machine").stderr, &["`coffee-machine`"]);
}

#[test]
fn validate_takes_constants_and_lists_every_structural_fault() {
    let desk = Desk::empty();
    desk.expect(0, "validate philosophers --set constants.n=9");
    assert_has(&desk.expect(2, "validate philosophers --set constants.n=x").stderr, &["integer"]);

    desk.write("loose.toml", "[components.A]\nin.p = []\nout.q = []\n");
    assert_has(&desk.expect(2, "validate loose.toml").stderr, &["loose.toml:2", "loose.toml:3"]);
    let error = &desk.json(2, "validate loose.toml")["error"];
    assert_eq!((&error["line"], &error["others"][0]["line"]), (&2.into(), &3.into()));
}

#[test]
fn export_prints_maude_or_writes_it_and_says_what_it_left_out() {
    let desk = Desk::empty();
    let printed = desk.expect(0, "model export online-shopping-printed");
    assert_has(&printed.stdout, &["mod ONLINE-SHOPPING-PRINTED is", "crl [t7-10]"]);
    assert_has(&printed.stderr, &["formula_11", "past"]);

    let json = desk.json(0, "model export online-shopping-printed --out shop.maude");
    assert_eq!(desk.read("shop.maude"), printed.stdout);
    assert_eq!(json["left_out"][0], "formula_11");

    desk.write("mine.toml", "mine");
    desk.expect(2, "model export philosophers --out mine.toml");
    assert_eq!(desk.read("mine.toml"), "mine");
}
