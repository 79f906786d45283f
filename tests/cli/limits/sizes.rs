//! Files, lines and words that are too long, and diagrams that are too large.

use std::fs::File;

use super::{diagram, lines, refuses, refuses_file};
use crate::Desk;

/// Every way to name a file that is read whole, with `@` for its name.
const READERS: [&str; 11] = [
    "run @",
    "sweep @",
    "validate @",
    "feeder @",
    "import @ --out imported",
    "model check @",
    "check - --diagram @",
    "check - --property true --mapping @",
    "run small.toml --set weather.file=@",
    "run small.toml --set homes.street.table=@",
    "run small.toml --set market.wholesale_price.file=@",
];

#[test]
fn a_huge_file_is_refused_unread() {
    let desk = Desk::new();
    // It is sparse, so it takes no room.
    File::create(desk.path("huge.glm")).unwrap().set_len((512 << 20) + 1).unwrap();
    for line in READERS {
        refuses(&desk, &line.replace('@', "huge.glm"), &["huge.glm", "limit of 512 MiB"]);
    }
}

#[cfg(unix)]
#[test]
fn an_endless_device_is_given_up() {
    let desk = Desk::new();
    for line in READERS {
        refuses(&desk, &line.replace('@', "/dev/zero"), &["/dev/zero", "limit of 64 MiB"]);
    }
    desk.write("a.glm", "#include \"/dev/zero\"");
    desk.write("a.puml", diagram("A ->> B : Bid"));
    refuses(&desk, "validate a.glm", &["a.glm:1", "limit of 64 MiB"]);
    refuses(&desk, "check /dev/zero --diagram a.puml", &["/dev/zero:1", "1 MiB"]);
}

#[test]
fn a_runaway_word_gives_a_short_message() {
    let word = "x".repeat(2_000_000);
    refuses_file("a.toml", &format!("{word} = 1"), "unknown key");
    refuses_file("a.toml", &format!("duration = '{word}'"), "`duration`");
    refuses_file("a.dss", &word, "xxx");
    refuses_file("a.glm", &format!("#{word}"), "unknown directive");
    refuses_file("a.pnml", &format!("<pnml></{word}>"), "not well-formed");
}

#[test]
fn a_model_on_one_line_is_not_copied_for_each_element() {
    let bus = |n| {
        format!(
            "object node {{ name b{n}; phases A; nominal_voltage 7200; }} \
             object switch {{ phases A; from head; to b{n}; }}"
        )
    };
    let head = "object node { name head; phases A; bustype SWING; nominal_voltage 7200; }";
    let stray = "object switch { phases A; from b0; to nowhere; }";
    let model = format!("{head}{}{stray}", lines(5000, bus).replace('\n', " "));
    refuses_file("a.glm", &model, "nowhere");
}

#[test]
fn too_large_a_diagram() {
    let guarded = |n| format!("opt {{v{n} > 0}}\nA -> B : m{n}\nend");
    refuses_file("a.puml", &diagram(&lines(5000, |n| format!("A -> B : m{n}"))), "over 500");
    refuses_file("a.puml", &diagram(&lines(11, guarded)), "over 10 ");
    refuses_file("a.puml", &diagram("!pragma in_flight 257\nA ->> B : m"), "256");
    // Unrelated messages interleave in three to the fortieth ways.
    refuses_file("a.puml", &diagram(&lines(40, |n| format!("A{n} ->> B{n} : m"))), "states");
}

#[test]
fn too_many_conductors() {
    refuses_file("a.dss", "new circuit.c\nnew linecode.a nphases=1000000", "32");
}

#[test]
fn too_many_xml_attributes_or_prefixes() {
    let crowded = format!("<net>\n<place {}/></net>", lines(200_000, |n| format!("a{n}=''")));
    let level = |depth| format!("<a {}>", lines(200, |n| format!("xmlns:p{depth}-{n}='u'")));
    let inherited = lines(150, level) + &lines(20_000, |_| "<b xmlns='v'/>".into());
    for name in ["a.pnml", "a.scxml", "a.bom"] {
        let desk = Desk::empty();
        desk.write(name, &crowded);
        refuses(&desk, &format!("validate {name}"), &[&format!("{name}:2"), "256 attributes"]);
        refuses_file(name, &inherited, "256 namespace prefixes");
    }
}

#[test]
fn xml_at_its_limits_is_read() {
    let prefixes = lines(255, |n| format!("xmlns:p{n}='a=b'"));
    let place = |n| format!("<place id='p{n}' {prefixes}></place>");
    let desk = Desk::empty();
    desk.write("a.pnml", format!("<net xmlns:q='u'>{}</net>", lines(3, place)));
    assert!(desk.command("validate a.pnml").output().unwrap().status.success());
}
