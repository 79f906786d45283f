//! From the bytes of a file to its text.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use gridwitness_sim_core::{Diagnostic, Source};
use zip::write::SimpleFileOptions;

fn read(bytes: &[u8]) -> Result<String, Diagnostic> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Source::read(file.path()).map(|source| source.text().to_owned())
}

/// A workbook whose styles 1, 2 and 3 are a date and time, a percentage and a time of day.
fn workbook(rows: &str) -> Vec<u8> {
    let link = |kind, target| {
        format!(
            "<Relationships><Relationship Id='r1' Target='{target}' Type='http://schemas.\
             openxmlformats.org/officeDocument/2006/relationships/{kind}'/></Relationships>"
        )
    };
    let styles = "<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='22'/><xf numFmtId='9'/>\
                  <xf numFmtId='20'/></cellXfs></styleSheet>";
    let book = "<workbook><sheets><sheet name='A' sheetId='1' r:id='r1'/></sheets></workbook>";
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("_rels/.rels", &*link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", book),
        ("xl/_rels/workbook.xml.rels", &link("worksheet", "worksheets/a.xml")),
        ("xl/styles.xml", styles),
        ("xl/worksheets/a.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn windows_1252_is_read_however_few_its_accents() {
    for text in [
        "time,temperature (°C)\n0,25\n",
        "time,temp (°F),ghi (W/m²)\n0,25,1\n",
        "name,floor_area (m²)\nBarn,95\n",
        "time;price (€/MWh)\n0;25\n",
        "time,price (£/MWh)\n0,£25\n",
        "time,price (¢/kWh)\n0,25\n",
        "name\nMühle\n",
        "name\nCafé\nPeña\n",
        "time,price (øre/kWh)\n0,25\n",
        "delay = \"5 µs\"",
    ] {
        assert_eq!(read(&encoding_rs::WINDOWS_1252.encode(text).0).unwrap(), text);
        assert_eq!(read(text.as_bytes()).unwrap(), text);
    }
}

#[test]
fn other_legacy_encodings_are_read() {
    for (encoding, text) in [
        (encoding_rs::WINDOWS_1251, "Цены на электроэнергию на сутки вперёд\nвремя;цена\n"),
        (encoding_rs::SHIFT_JIS, "受渡日,時刻コード,システムプライス,エリアプライス東京\n"),
    ] {
        assert_eq!(read(&encoding.encode(text).0).unwrap(), text);
    }
}

#[test]
fn a_workbook_s_cells_keep_their_places_dates_and_percentages() {
    let rows = "<row r='2'><c r='A2' t='inlineStr'><is><t>a, \"b\"</t></is></c></row><row r='3'>\
                <c r='A3' s='1'><v>46224.99999999</v></c><c r='C3' s='2'><v>0.25</v></c>\
                <c r='D3' s='3'><v>0.5</v></c></row>";
    let text = "\n\"a, \"\"b\"\"\"\n2026-07-22 0:00:00,,25%,12:00:00";
    assert_eq!(read(&workbook(rows)).unwrap(), text);
}

#[test]
fn what_inflates_hugely_is_refused() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(&[b'\n'; 1 << 20]).unwrap();
    let far = (1..9000).map(|row| format!("<row r='{row}'><c r='XFD{row}'><v>1</v></c></row>"));
    for bytes in [gzip.finish().unwrap().repeat(1000), workbook(&String::from_iter(far))] {
        let error = read(&bytes).unwrap_err();
        assert!(error.message().contains("inflates past the limit"), "{error}");
    }
}
