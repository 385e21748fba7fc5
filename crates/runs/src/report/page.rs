//! Laying out a report's page, within its size limit.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    Report, Section, Subject, curves,
    figure::{Figure, FileNames},
    heat_map,
    history::History,
    listings::{self, cell},
    seed_scores, test_scores,
};
use crate::{
    film::Film,
    text::{counted, plain, rounded},
};

/// What the page's contents may take, which leaves room for the rest under 5 MB.
const MOST_BYTES: usize = 4_800_000;

/// What all films may take together, and likewise all heat maps.
const PICTURE_BYTES: usize = 1_000_000;

/// What all GIFs may take together, before Base64 adds a third. They cannot be thinned to fit, and
/// without a limit would crowd out later plots.
const GIF_BYTES: usize = 1_800_000;

/// The points of one quantity, over all subjects.
const CURVE_POINTS: usize = 9_000;

/// Should some text ever slip through as markup, it could still run and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// A finished report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rendered {
    /// The page, which holds its pictures and needs no other file. It is under 5 MB.
    pub html: String,
    /// Each picture's file name, such as `return.svg`, and its SVG. Names are distinct, and made
    /// of lower-case ASCII letters, digits and hyphens.
    pub figures: Vec<(String, String)>,
}

impl Report {
    /// Reads the runs' logs and draws the report. A log that is missing, empty or cut short gives
    /// what it has; one that cannot be read is an error.
    pub fn render(&self) -> io::Result<Rendered> {
        render(self)
    }
}

fn render(report: &Report) -> io::Result<Rendered> {
    let mut page = Page::new(report);
    let title = cell(&report.title);
    page.add(html! { h1 { (title) } @for text in &report.intro { p.intro { (plain(text)) } } });
    report.tables.iter().for_each(|table| page.add(listings::table(table)));
    for section in &report.sections {
        page.add_section(section, if report.sections.len() > 1 { &section.heading } else { "" })?;
    }
    let html = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main {
                @if page.left_out > 0 {
                    p.warning {
                        "This page is full, and leaves out " (counted(page.left_out, "part"))
                        ". Report on fewer runs at a time to see everything."
                    }
                }
                (PreEscaped(page.body))
            } }
        }
    };
    Ok(Rendered { html: html.into_string(), figures: page.figures })
}

struct Page {
    body: String,
    left_out: usize,
    figures: Vec<(String, String)>,
    names: FileNames,
    /// The points of each curve.
    detail: usize,
    film_bytes: usize,
    map_bytes: usize,
    /// What further GIFs may take.
    gif_room: usize,
}

impl Page {
    fn new(report: &Report) -> Self {
        let count = |counts: fn(&&Subject) -> bool| {
            let subjects = report.sections.iter().flat_map(|section| &section.subjects);
            subjects.filter(counts).count().max(1)
        };
        let portion = |pictures: usize| (PICTURE_BYTES / pictures).clamp(8_000, 500_000);
        Self {
            body: String::new(),
            left_out: 0,
            figures: Vec::new(),
            names: FileNames::default(),
            detail: (CURVE_POINTS / count(|_| true)).clamp(60, 600),
            film_bytes: portion(count(|subject| subject.film.is_some())),
            map_bytes: portion(count(|subject| subject.values.is_some())),
            gif_room: GIF_BYTES,
        }
    }

    /// Adds `part`, if it fits.
    fn add(&mut self, part: Markup) {
        if self.body.len() + part.0.len() <= MOST_BYTES {
            self.body += &part.0;
        } else {
            self.left_out += 1;
        }
    }

    /// Adds as many of `parts` as fit, in columns.
    fn add_gallery(&mut self, parts: Vec<Markup>) {
        let mut room = MOST_BYTES.saturating_sub(self.body.len() + 100);
        let fits = |part: &Markup| room.checked_sub(part.0.len()).map(|rest| room = rest).is_some();
        let (fitting, rest): (Vec<_>, Vec<_>) = parts.into_iter().partition(fits);
        self.left_out += rest.len();
        if !fitting.is_empty() {
            self.add(html! { .gallery { @for part in fitting { (part) } } });
        }
    }

    /// Adds `section`, with `prefix` before the names of its pictures' files.
    fn add_section(&mut self, section: &Section, prefix: &str) -> io::Result<()> {
        self.add(html! {
            @if !section.heading.is_empty() { h2 { (cell(&section.heading)) } }
            @for note in &section.notes { p { (plain(note)) } }
        });
        self.add(listings::facts(&section.subjects));
        let read =
            |subject: &Subject| History::read(&subject.runs, section.by_episode, self.detail);
        let histories = section.subjects.iter().map(read).collect::<io::Result<Vec<_>>>()?;
        let [scores, others] = curves::figures(section, &histories);
        let tests = [seed_scores::figure(section), test_scores::figure(section)?];
        let plots = scores.into_iter().chain(tests.into_iter().flatten()).chain(others);
        let mut parts: Vec<_> = plots.map(|plot| self.file(&[prefix], plot)).collect();
        if parts.is_empty() && section.subjects.iter().any(|subject| !subject.runs.is_empty()) {
            self.add(html! { p.note { "Nothing has been logged yet." } });
        }
        let several = section.subjects.len() > 1;
        for subject in &section.subjects {
            parts
                .extend(self.policy(subject, &[prefix, if several { &subject.label } else { "" }]));
        }
        self.add_gallery(parts);
        self.add(listings::settings(&section.subjects));
        Ok(())
    }

    /// What shows a subject's policy: its film, its heat map and its table.
    fn policy(&mut self, subject: &Subject, prefixes: &[&str]) -> Vec<Markup> {
        let (label, values) = (&subject.label, subject.values.as_ref());
        let figure = self.gif(subject).or_else(|| {
            Some(self.file(prefixes, film_figure(subject.film.as_ref()?, self.film_bytes)))
        });
        let film = figure.map(|figure| {
            html! { .film { h4 { "The agent playing" } p.note { (cell(label)) } (figure) } }
        });
        let map = values.and_then(|values| heat_map::figure(values, label, self.map_bytes));
        let map = map.map(|map| self.file(prefixes, map));
        let table = values.and_then(|values| listings::values(values, label));
        [film, map, table].into_iter().flatten().collect()
    }

    /// The subject's GIF as a part of the page, if it has one and that fits.
    fn gif(&mut self, subject: &Subject) -> Option<Markup> {
        let is_gif = |bytes: &&[u8]| bytes.starts_with(b"GIF89a") || bytes.starts_with(b"GIF87a");
        let gif = subject.gif.as_deref().filter(is_gif)?;
        if gif.len() > self.gif_room {
            self.left_out += 1;
            return None;
        }
        self.gif_room -= gif.len();
        Some(html! { figure {
            img alt="The agent playing one episode"
                src={ "data:image/gif;base64," (BASE64_STANDARD.encode(gif)) };
        } })
    }

    /// Keeps `figure` as a file, and gives it as a part of the page.
    fn file(&mut self, prefixes: &[&str], figure: Figure) -> Markup {
        let name = self.names.claim(&[prefixes, &[&figure.name]].concat());
        let part = html! {
            figure { (PreEscaped(&figure.svg)) figcaption { (plain(&figure.caption)) } }
        };
        self.figures.push((name, figure.svg));
        part
    }
}

fn film_figure(film: &Film, most_bytes: usize) -> Figure {
    let caption = film.frames.last().map_or(String::new(), |last| {
        let steps = counted(film.frames.len() - 1, "step");
        format!("{steps} of one episode, with a return of {}.", rounded(last.score))
    });
    Figure { name: "playing".into(), svg: film.svg(most_bytes), caption }
}
