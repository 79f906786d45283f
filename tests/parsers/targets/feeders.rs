//! OpenDSS scripts, GridLAB-D models and feeders in TOML.

use gridwitness::import::Import;
use gridwitness::power_sim::feeder::{Control, Feeder, Model};
use gridwitness::power_sim::glm::Document;
use gridwitness::sim_core::InputFiles;

use super::{Read, Target, open, owned, text_of};

/// A model of more objects is read, but not imported.
const FEW_OBJECTS: usize = 1000;

fn solve(name: &str) -> Read {
    let mut feeder = Feeder::prepare(&Model::read(name.as_ref(), open)?)?;
    // A feeder that is read need not have a solution.
    _ = feeder.solve(Control::Regulate);
    Ok(())
}

pub(super) const DSS: Target = Target {
    name: "dss",
    read: |_| solve("first.dss"),
    samples: || {
        owned(&[
            text_of!("power-sim/tests/feeder/opendss/lines.dss"),
            text_of!("power-sim/tests/feeder/opendss/loads.dss"),
            text_of!("power-sim/tests/feeder/opendss/services.dss"),
            text_of!("power-sim/tests/feeder/opendss/transformers.dss"),
            "clear\nnew circuit.c basekv=12.47 bus1=s\nredirect second.dss\n/* no\nmore */\n\
             new transformer.t phases=1 buses=[a.1 b.1] kvs=[7.2 7.2] kvas=[500 500] xhl=0.01\n\
             new regcontrol.r transformer=t winding=2 vreg=122 band=2 ptratio=60\n\
             new load.d bus1=b.1 phases=1 kv=7.2 kw=(100 2 /) pf=0.9 ! half\n\
             new capacitor.k bus1=a kv=12.47 kvar=300\nbatchedit load..* kw=40\nload.d.pf=0.95\n\
             set voltagebases=[12.47]\nsolve\x0cnew line.l bus1=s bus2=a\n~ length=1 units=km\n",
        ])
    },
};

pub(super) const GLM: Target = Target {
    name: "glm",
    read: |_| {
        let document = Document::read("first.glm".as_ref(), &InputFiles::new(open))?;
        match document.objects().count() {
            FEW_OBJECTS.. => Ok(()),
            _ if document.module("residential").is_some() => Import::of(&document).map(drop),
            _ => solve("first.glm"),
        }
    },
    samples: || {
        let feeders = [
            text_of!("power-sim/tests/feeder/gridlabd/lines.glm"),
            text_of!("power-sim/tests/feeder/gridlabd/loads.glm"),
            text_of!("power-sim/tests/feeder/gridlabd/services.glm"),
            text_of!("power-sim/tests/feeder/gridlabd/transformers.glm"),
        ];
        let library = text_of!("power-sim/tests/feeder/gridlabd/library.glm");
        let feeders =
            feeders.map(|text| text.replace("library.glm", "second.glm") + "\x0c" + library);
        let houses = "#define AREA=1800\n#set randomseed=7\n#if AREA>100\n#include using(N=3) \"second.glm\"\n\
            #else\n#error small\n#endif\nmodule residential { implicit_enduses NONE; }\n\
            clock { timezone PST+8PDT; starttime '2021-07-20 00:00:00'; stoptime '2021-07-21 00:00:00'; }\n\
            schedule cool { * 0-5 * * * 72; * 6-23 * 1-12 0-6 76; }\x0c\
            object house:..${N} { floor_area ${AREA} sf; cooling_setpoint cool*1+2; schedule_skew 600;\n\
            Rwall (10+2*3); air_temperature random.uniform(70,74); object ZIPload { base_power 1.2 kW; }; }\n";
        let mut samples = Vec::from(feeders);
        samples.extend(owned(&[houses, houses, text_of!("examples/gridlabd/street.glm")]));
        samples
    },
};

pub(super) const FEEDER: Target = Target {
    name: "feeder",
    read: |_| solve("first.toml"),
    samples: || owned(&[text_of!("scenarios/small-town.feeder.toml")]),
};
