use gridwitness_model_check::Value;
use gridwitness_model_check::chart::{Chart, Execution, Output};
use gridwitness_sim_core::{Diagnostic, Duration, SimTime};

fn chart(body: &str) -> Chart {
    Chart::read(&crate::document("test.scxml", body)).unwrap_or_else(|error| panic!("{error}"))
}

fn second(seconds: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(seconds)
}

/// The active states after the blank-separated `events`.
fn after(chart: &Chart, events: &str) -> String {
    let mut execution = Execution::start(chart).unwrap();
    events.split_whitespace().for_each(|event| execution.send(event).unwrap());
    Vec::from_iter(execution.states()).join(" ")
}

fn fault(body: &str) -> Diagnostic {
    Execution::start(&chart(body)).unwrap_err()
}

const CHORES: &str = "
    <parallel id='chores'>
      <transition event='done.state.chores' target='rest'/>
      <state id='dishes'>
        <state id='dirty'><transition event='wash all' target='clean'/></state>
        <final id='clean'/>
      </state>
      <state id='lawn'>
        <state id='long'><transition event='mow all' target='short'/></state>
        <final id='short'/>
      </state>
    </parallel>
    <final id='rest'/>";

#[test]
fn an_event_enabled_in_two_regions_fires_in_both() {
    let unfinishing = chart(&CHORES.replace("done.state.chores", "never"));
    assert_eq!(after(&unfinishing, "all"), "clean short");
}

#[test]
fn a_parallel_state_is_done_only_when_every_region_is() {
    let chores = chart(CHORES);
    assert_eq!(after(&chores, "wash"), "clean long");
    assert_eq!(after(&chores, "mow"), "dirty short");
    assert_eq!(after(&chores, "wash mow"), "rest");
}

#[test]
fn of_two_transitions_that_clash_the_inner_wins_and_else_the_first() {
    let chart = chart(
        "<parallel id='p'>
           <transition event='inner' target='x'/>
           <state id='a'><transition event='first' target='x'/></state>
           <state id='b'><transition event='inner first' target='y'/></state>
         </parallel>
         <state id='x'/><state id='y'/>",
    );
    assert_eq!([after(&chart, "inner"), after(&chart, "first")], ["y", "x"]);
}

#[test]
fn a_history_goes_back_as_deep_as_it_says() {
    let chart = chart(
        "<state id='off'>
           <transition event='shallow' target='outer'/><transition event='deep' target='whole'/>
         </state>
         <state id='on'>
           <history id='outer'><transition target='heat'/></history>
           <history id='whole' type='deep'><transition target='fan'/></history>
           <transition event='stop' target='off'/>
           <state id='fan'/>
           <state id='heat'>
             <state id='low'><transition event='more' target='high'/></state><state id='high'/>
           </state>
         </state>",
    );
    assert_eq!([after(&chart, "deep"), after(&chart, "shallow")], ["fan", "low"]);
    assert_eq!(after(&chart, "shallow more stop shallow"), "low");
    assert_eq!(after(&chart, "shallow more stop deep"), "high");
}

#[test]
fn content_runs_on_exit_then_in_the_transition_then_on_entry() {
    let digit = |digit| format!("<assign location='trail' expr='trail * 10 + {digit}'/>");
    let [one, two, three, four, five, six] = [1, 2, 3, 4, 5, 6].map(digit);
    let chart = chart(&format!(
        "<datamodel><data id='trail' expr='0'/></datamodel>
         <state id='a'>
           <onexit>{two}</onexit>
           <state id='a1'><onexit>{one}</onexit><transition target='b'>{three}</transition></state>
         </state>
         <state id='b'>
           <onentry>{four}</onentry>
           <initial><transition target='b1'>{five}</transition></initial>
           <state id='b1'><onentry>{six}</onentry></state>
         </state>"
    ));
    assert_eq!(Execution::start(&chart).unwrap().variable("trail"), Some(Value::Integer(123_456)));
}

#[test]
fn a_transition_at_the_top_applies_everywhere_until_the_chart_finishes() {
    let chart = chart(
        "<transition event='reset' target='a'/>
         <state id='a'><transition event='next' target='b'/></state>
         <state id='b'><transition event='next' target='c'/></state><final id='c'/>",
    );
    assert_eq!([after(&chart, "next reset"), after(&chart, "next next reset")], ["a", "c"]);
}

#[test]
fn a_descriptor_covers_whole_words() {
    let chart =
        chart("<state id='a'><transition event='bid.*' target='b'/></state><state id='b'/>");
    assert_eq!(["bid", "bid.late", "bidder"].map(|event| after(&chart, event)), ["b", "b", "a"]);
}

#[test]
fn delayed_sends_come_on_time_unless_cancelled() {
    let chart = chart(
        "<state id='armed'>
           <onentry>
             <send event='ring' target='#_parent' delay='5s' id='bell'/>
             <send event='warn' target='Guard' delayexpr=\"'2s'\"/>
           </onentry>
           <transition event='hush'><cancel sendid='bell'/></transition>
         </state>",
    );
    let mut alarm = Execution::start(&chart).unwrap();
    alarm.run_until(second(4)).unwrap();
    assert_eq!(
        alarm.take_outputs(),
        [Output { at: second(2), event: "warn", target: Some("Guard") }]
    );

    let mut hushed = alarm.clone();
    hushed.send("hush").unwrap();
    assert_eq!((alarm.next_due(), hushed.next_due()), (Some(second(5)), None));
    alarm.run_until(second(5)).unwrap();
    assert_eq!(alarm.take_outputs(), [Output { at: second(5), event: "ring", target: None }]);
}

#[test]
fn an_endless_loop_is_an_error_at_its_place() {
    for body in [
        "<state id='a'>\n<transition target='a'/></state>",
        "<state><onentry><raise event='e'/></onentry>\n<transition event='e'><raise event='e'/></transition></state>",
        "<state><onentry><send event='e'/></onentry>\n<transition event='e'><send event='e'/></transition></state>",
    ] {
        let error = fault(body);
        assert!(error.message().contains("never comes to rest"), "{error}");
        assert_eq!(error.place(), Some(("test.scxml", 3)));
    }
}

#[test]
fn an_overflow_is_an_error_at_its_place() {
    let error = fault(
        "<datamodel><data id='n' expr='2'/></datamodel>
         <state><transition><assign location='n' expr='n * n'/></transition></state>",
    );
    assert_eq!(error.message(), "the result does not fit in 64 bits");
    assert_eq!(error.place(), Some(("test.scxml", 3)));
}

#[test]
fn an_editors_notes_mean_nothing() {
    let chart = chart(
        "<state id='a' xmlns:ed='urn:editor' ed:x='4'><ed:layout><ed:state/></ed:layout></state>",
    );
    assert_eq!(after(&chart, ""), "a");
}
