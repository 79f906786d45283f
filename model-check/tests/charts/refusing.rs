use gridwitness_model_check::chart::Chart;
use gridwitness_sim_core::Source;

/// `line`, inside a state of a chart that is otherwise sound, must be refused in these words.
#[track_caller]
fn assert_refused(line: &str, words: &str) {
    let body = format!(
        "<datamodel><data id='count' expr='0'/></datamodel><state id='idle'/><state id='busy'>\n\
         {line}\n</state>"
    );
    let error = Chart::read(&crate::document("test.scxml", &body)).expect_err(line);
    let text = format!("{}: {}", error.message(), error.remedy().unwrap_or_default());
    assert!(text.contains(words), "{line}: {text}");
    assert_eq!(error.place(), Some(("test.scxml", 3)), "{error}");
}

#[track_caller]
fn assert_content_refused(content: &str, words: &str) {
    assert_refused(&format!("<onentry>{content}</onentry>"), words);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    assert_refused("<invoke src='other.scxml'/>", "`<invoke>` is not supported");
    assert_refused("<final><donedata/></final>", "`<donedata>` is not supported");
    assert_refused("<transition cond='_event.data == 1'/>", "`_event` is not supported");
    assert_refused("<datamodel><data id='a'>[1]</data></datamodel>", "a value inside `<data>`");
    assert_content_refused("<script>count = 1</script>", "`<script>` is not supported");
    assert_content_refused("<foreach array='a' item='b'/>", "`<foreach>` is not supported");
    assert_content_refused(
        "<send event='e'><param name='a'/></send>",
        "`<param>` is not supported",
    );
    assert_content_refused("<send eventexpr='count'/>", "`eventexpr` is not supported");
    assert_content_refused("<send event='e' type='http'/>", "`type=\"http\"` is not supported");
    assert_content_refused("<send event='e' delayexpr='count'/>", "a computed delay");
}

#[test]
fn a_slip_gets_the_nearest_name() {
    assert_refused("<transtion/>", "did you mean `transition`?");
    assert_refused("<transition taget='idle'/>", "did you mean `target`?");
    assert_refused("<transition target='idel'/>", "did you mean `idle`?");
    assert_refused("<transition cond=\"In('bussy')\"/>", "did you mean `busy`?");
    assert_refused("<transition cond='cuont > 1'/>", "did you mean `count`?");
    assert_content_refused("<assign location='cuont' expr='1'/>", "did you mean `count`?");
}

#[test]
fn an_impossible_structure_is_refused() {
    assert_refused("<state id='idle'/>", "two states are called `idle`");
    assert_refused("<transition target='idle busy'/>", "cannot both be targets");
    assert_refused("<state initial='idle'><state/></state>", "`idle` is not a state inside");
    assert_refused("<state initial='idle'/>", "no states to start in");
    assert_refused("<state/><history id='h'><transition target='h'/></history>", "not a state");
    assert_refused("<state/><history/>", "needs one plain transition");
    assert_refused("<transition event='a,b'/>", "separate events with blanks");
}

#[test]
fn ill_formed_content_is_refused() {
    assert_refused("<datamodel><data id='count' expr='1'/></datamodel>", "declared twice");
    assert_refused("<datamodel><data id='total'/></datamodel>", "no first value");
    assert_content_refused("<assign location='count' expr='true'/>", "expected an integer");
    assert_content_refused("<send event='e' delay='5'/>", "has no unit");
    assert_content_refused("<if cond='true'><else/><else/></if>", "comes after `<else>`");
}

#[test]
fn entities_and_nesting_are_bounded() {
    let refusal = |text: String| Chart::read(&Source::new("test.scxml", text)).unwrap_err();
    let entity =
        refusal("<!DOCTYPE scxml [<!ENTITY a 'aa'>]><scxml><state id='&a;'/></scxml>".into());
    assert!(entity.message().contains("entities"), "{entity}");

    let nested =
        |depth| format!("<scxml>{}{}</scxml>", "<state>".repeat(depth), "</state>".repeat(depth));
    assert!(refusal(nested(100_000)).message().contains("nested more than"));
    Chart::read(&Source::new("test.scxml", nested(199))).unwrap();
}

#[test]
fn a_negation_before_a_comparison_needs_brackets() {
    assert_refused("<transition cond='!count == 2'/>", "add brackets");
    for cond in ["!(count == 2)", "(!true) == false", "true == !false || !true", "not count == 2"] {
        let body = format!(
            "<datamodel><data id='count' expr='0'/></datamodel><state><transition cond='{cond}'/></state>"
        );
        Chart::read(&crate::document("test.scxml", &body)).unwrap();
    }
}
