//! Reading PlantUML as people write it, and faulting what is not PlantUML.

use gridwitness_sim_core::Source;
use gridwitness_verifier::diagram::{Diagram, FragmentKind, Message};

/// A source whose first line is line 2.
fn source(body: &str) -> Source {
    Source::new("case.puml", format!("@startuml\n{body}\n@enduml\n"))
}

fn parse(body: &str) -> Diagram {
    Diagram::parse(&source(body)).unwrap_or_else(|error| panic!("{error}"))
}

/// Each message in one plain form, with `|` for the edge.
fn plain(diagram: &Diagram) -> Vec<String> {
    let plain = |message: &Message| {
        let [from, to] = [&message.from, &message.to].map(|end| end.as_deref().unwrap_or("|"));
        let marks = [(message.both_ways, "<"), (true, "-"), (message.dotted, "-"), (true, ">")];
        let marks = marks.into_iter().chain([(message.thin_head, ">"), (message.cross, "x")]);
        let arrow: String = marks.filter_map(|(drawn, mark)| drawn.then_some(mark)).collect();
        format!("{from} {arrow} {to}: {}", message.label)
    };
    diagram.messages().iter().map(plain).collect()
}

#[track_caller]
fn check(body: &str, messages: &[&str]) {
    assert_eq!(plain(&parse(body)), messages, "{body}");
}

#[track_caller]
fn faulted(source: &Source, line: usize, words: &str) {
    let error = Diagram::parse(source).unwrap_err();
    assert_eq!(error.place(), Some(("case.puml", line)), "{error}");
    assert!(error.to_string().contains(words) && error.remedy().is_some(), "{error}");
}

#[test]
fn arrows_are_read_in_every_form() {
    for (typed, read) in [
        ("A->B:at 12:30", "A -> B: at 12:30"),
        ("A <<-- B", "B -->> A: "),
        ("A x<- B : m", "B ->x A: m"),
        ("A -x B : m", "A ->x B: m"),
        ("A o->o B : m", "A -> B: m"),
        ("A <->> B : m", "A <->> B: m"),
        (r"A \\- B : m", "B ->> A: m"),
        ("A -/ B : m", "A -> B: m"),
        ("A -[#red]> B : m", "A -> B: m"),
        ("A -[#red]-> B : m", "A --> B: m"),
        ("box->oven : m", "box -> oven: m"),
        ("Relax<-xray : m", "xray -> Relax: m"),
        ("A -> x : m", "A -> x: m"),
        ("[o-> A : m", "| -> A: m"),
        ("[x<- A : m", "A ->x |: m"),
        ("A ->>? : m", "A ->> |: m"),
        ("A <-] : m", "| -> A: m"),
        ("A -> B ++ #gold [[http://example.org]] : m", "A -> B: m"),
        ("“Grid: north” -> \"Meter 1\" as m : m", "Grid: north -> m: m"),
        ("Zähler\u{a0}->\tŞebeke : a\\nb", "Zähler -> Şebeke: a\nb"),
    ] {
        check(typed, &[read]);
    }
}

#[test]
fn participants_have_aliases_kinds_and_an_order() {
    let diagram = parse(
        "A -> Basil : m\nACTOR \"Home owner\" AS O <<person>> #red\ndatabase D as \"Store\" order -1
         queue Long as Q\nparticipant A\nnote over N : hello\ncreate control T\ncreate \"U V\" as U",
    );
    let listed =
        diagram.participants().iter().map(|p| format!("{} {}={}", p.kind, p.id, p.display));
    assert_eq!(
        listed.collect::<Vec<_>>().join(", "),
        "database D=Store, participant Basil=Basil, actor O=Home owner, queue Q=Long, \
         participant A=A, participant N=N, control T=T, participant U=U V"
    );
}

#[test]
fn fragments_nest() {
    let diagram =
        parse("alt#Gold #Pink hot\nelse cold\nloop 3\nA -> B : m\nend loop\nend\nB -> A : n");
    let [alt, repeat] = diagram.fragments() else { panic!("{diagram:?}") };
    assert_eq!((alt.kind, repeat.kind), (FragmentKind::Alt, FragmentKind::Loop));
    assert_eq!([&alt.operands[0].text, &alt.operands[1].text], ["hot", "cold"]);
    assert_eq!(diagram.messages()[0].inside, [(0, 1), (1, 0)]);
    assert_eq!(diagram.messages()[1].inside, []);
}

#[test]
fn styling_and_comments_are_ignored() {
    for styling in [
        "note left of A #aqua\nX -> Y : no\nend\nend note",
        "rnote over A, B\nX -> Y : no\nendrnote\n/ hnote over B #red: text",
        "title\nX -> Y : no\nend title\ntitle X -> Y\ncenter footer Page 1\nright header\nx\nendheader",
        "legend top left\nX -> Y : no\nendlegend",
        "skinparam sequence {\nArrowColor red\n}\n<style>\nroot {\n}\n</style>\n!theme plain",
        "== Start ==\n...\n... later ...\n|||\n||40||\nnewpage\nautonumber 10 \"<b>0\"",
        "box \"Home\" #red\nparticipant A\nend box\nhide footbox",
        "' X -> Y : no\n/' X -> Y\nX -> Y '/\n/' one '/ /' two '/",
    ] {
        check(&format!("{styling}\nA -> B : m /' why '/"), &["A -> B: m"]);
    }
}

#[test]
fn return_answers_the_open_call() {
    let answered = ["A -> B: m", "B -> C: n", "C --> B: x", "B --> A: y"];
    check("A -> B ++ : m\nB -> C : n\nactivate C\nreturn x\nreturn y", &answered);
    check("autoactivate on\nA -> B : m\nB -> C : n\nC --> B : x\nreturn y", &answered);
    check("A -> B ++ : m\nB -> C ++ : n\nC --> B : x\ndeactivate C\nreturn y", &answered);
    check("A -> B : m\nreturn y", &["A -> B: m", "B --> A: y"]);
}

#[test]
fn a_lifeline_may_be_deactivated_in_both_branches_or_activated_after_a_note() {
    check(
        "A -> B ++ : m\nalt\nB --> A : x\ndeactivate B\nelse\nB --> A : y\ndeactivate B\nend
         note over B : idle\nactivate B",
        &["A -> B: m", "B --> A: x", "B --> A: y"],
    );
}

#[test]
fn macros_variables_and_conditions_are_expanded() {
    check(
        "!define HUB Hub\n!$limit = 16\n!define SAY(to, what) HUB -> to : what##Now($limit)
         !definelong POLL(meter)\nSAY(meter, \"read, twice\")\nmeter --> HUB : HUBS\n!enddefinelong
         !ifdef HUB\nPOLL(M)\n!else\nX -> Y : no\n!endif\n!undef HUB\nHUB -> M : m",
        &["Hub -> M: read, twiceNow(16)", "M --> Hub: HUBS", "HUB -> M: m"],
    );
}

#[test]
fn an_interaction_is_a_label_without_markup_and_arguments() {
    for (label, interaction) in [
        ("Bid()", "Bid"),
        ("<color:red><b>Bid</b></color> (price, f(x))", "Bid"),
        ("**//Bid//**", "Bid"),
        ("[[http://example.org/a{tip} Bid]]", "Bid"),
        (r"open\nround", "open round"),
        ("set__point<T>", "set__point<T>"),
    ] {
        assert_eq!(parse(&format!("A -> B : {label}")).messages()[0].interaction(), interaction);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text =
        "\u{feff}@startuml name\r\n\r\n\tOPT \r\n  A -> B : one \\\r\ntwo  \r\nEnd\r\n @enduml";
    let diagram = Diagram::parse(&Source::new("case.puml", text)).unwrap();
    assert_eq!(plain(&diagram), ["A -> B: one two"]);
    assert_eq!(diagram.messages()[0].inside, [(0, 0)]);
}

#[test]
fn no_line_is_skipped() {
    for (body, line, words) in [
        ("A -> B : m\npartcipant C", 3, "did you mean `participant`?"),
        ("A => B : m", 2, "Sender -> Receiver"),
        ("A –> B : m", 2, "plain hyphens"),
        ("A -> B m", 2, "Sender -> Receiver"),
        ("Box -> heat-pump : m", 2, "quote names"),
        ("participant heat pump", 2, "quote names"),
        ("A -- B : m", 2, "cannot read"),
        ("else", 2, "outside every fragment"),
        ("end", 2, "outside every fragment"),
        ("alt\nopt\nend", 2, "`alt` has no end"),
        ("note over A\nA -> B : m", 2, "`end note`"),
        ("skinparam x {\nA -> B : m", 2, "`}`"),
        ("/' why\nA -> B : m", 2, "comment has no end"),
        ("return x", 2, "no message to return from"),
        ("!include other.puml", 2, "`!include other.puml`"),
        ("!$n = 1 + 2", 2, "`1 + 2`"),
        ("!definelong M\nA -> B : m", 2, "`!enddefinelong`"),
        ("!define M(a) a\nM(1, 2)", 3, "`M(a)`"),
        ("!define M what\nM", 3, "cannot read"),
        ("!ifdef M", 2, "`!endif`"),
        ("!endif", 2, "no `!ifdef`"),
        ("@enduml\n@startuml", 3, "second diagram"),
    ] {
        faulted(&source(body), line, words);
    }
    faulted(&Source::new("case.puml", ""), 1, "no diagram");
    faulted(&Source::new("case.puml", "@startuml\rA -> B : m\r@enduml"), 1, "carriage returns");
    faulted(&Source::new("case.puml", "\n@startuml\nA -> B : m"), 2, "`@enduml`");
}

#[test]
fn nesting_and_expansion_are_bounded() {
    faulted(&source(&"opt\n".repeat(10_000)), 34, "32 deep");
    faulted(&source("!define M M\nM"), 3, "32 deep");
    let doubling: String = (0..30).map(|n| format!("!define M{n} M{0} M{0}\n", n + 1)).collect();
    faulted(&source(&format!("{doubling}M0")), 32, "1 MiB");
}

#[test]
fn no_damaged_diagram_panics() {
    let body =
        "!define F(a) a -> \"é\" as E ++ : a\nactor “ü” as U order 1\nF(U)\n/' é '/ alt #red é
                note over U, E : é\nreturn é\nelse\n[x<<-[#red]- E : é\\\né\nend";
    let cuts: Vec<_> = body.char_indices().map(|(at, _)| at).collect();
    let damaged = cuts.iter().enumerate().flat_map(|(index, &start)| {
        cuts[index..].iter().take(12).map(move |&end| [&body[..start], &body[end..]].concat())
    });
    let errors: Vec<_> = damaged.filter_map(|body| Diagram::parse(&source(&body)).err()).collect();
    assert!(!errors.is_empty() && errors.iter().all(|error| error.place().is_some()));
}
