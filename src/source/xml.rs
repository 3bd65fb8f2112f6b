//! Streams the elements of an XML file. Entities that a DTD declares are not expanded.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::file::{MAX_LINE, SourceFile, too_long, unreadable};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::ontology::{MAX_DEPTH, too_deep};

pub struct Element<'a> {
    pub name: &'a str,
    pub line: u64,
    pub attributes: Vec<(&'a str, Cow<'a, str>)>,
}

/// The local name of the first element.
pub fn root_name(start: &str) -> Option<String> {
    let mut reader = Reader::from_str(start);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(tag.local_name().into_inner().into()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

pub enum Node<'n> {
    Start(&'n Element<'n>),
    /// With the text since the last tag.
    End {
        name: &'n str,
        text: &'n str,
    },
}

/// For a file whose content is all in attributes.
pub fn each_element(file: SourceFile, mut visit: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    each_node(file, |node| if let Node::Start(element) = node { visit(element) } else { Ok(()) })
}

/// Visits the start and the end of every element in order. An error gets the file and the line.
pub fn each_node(file: SourceFile, mut visit: impl FnMut(Node) -> Result<()>) -> Result<()> {
    let name = file.name.clone();
    let mut reader = Reader::from_reader(LineCounter {
        inner: BufReader::with_capacity(1 << 16, file.into_bytes()?),
        line: 1,
        taken: 0,
    });
    let (mut buffer, mut text, mut open) = (Vec::new(), String::new(), 0_usize);
    loop {
        buffer.clear();
        reader.get_mut().taken = text.len();
        let event = reader.read_event_into(&mut buffer);
        let line = reader.get_ref().line;
        match event {
            Ok(Event::Start(_)) if open == MAX_DEPTH => Err(too_deep()),
            Ok(Event::Start(tag)) => {
                open += 1;
                text.clear();
                Element::new(&tag, line).and_then(|element| visit(Node::Start(&element)))
            }
            Ok(Event::Empty(tag)) => {
                text.clear();
                Element::new(&tag, line).and_then(|element| {
                    visit(Node::Start(&element))
                        .and_then(|()| visit(Node::End { name: element.name, text: "" }))
                })
            }
            Ok(Event::End(tag)) => {
                open = open.saturating_sub(1);
                visit(Node::End { name: tag.local_name().into_inner(), text: &text }).map(|()| text.clear())
            }
            Ok(Event::Text(more)) => {
                text.push_str(&more);
                Ok(())
            }
            Ok(Event::CData(more)) => {
                text.push_str(&more);
                Ok(())
            }
            Ok(Event::GeneralRef(entity)) => {
                let written = format!("&{};", &*entity);
                text.push_str(&quick_xml::escape::unescape(&written).unwrap_or(Cow::Borrowed(&written)));
                Ok(())
            }
            Ok(Event::Eof) if open == 0 => return Ok(()),
            Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_))
                if reader.get_mut().fill_buf().is_ok_and(<[u8]>::is_empty) =>
            {
                Err(Diagnostic::new("the file is truncated: it ends inside an element")
                    .hint("is it still being written?"))
            }
            Ok(_) => Ok(()),
            Err(quick_xml::Error::Io(error)) => Err(unreadable(&error)),
            Err(error) => Err(invalid(error)),
        }
        .map_err(|cause| cause.on_line(&name, line))?;
    }
}

fn invalid(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("invalid XML: {error}"))
}

impl<'a> Element<'a> {
    fn new(tag: &'a BytesStart, line: u64) -> Result<Self> {
        let mut attributes = Vec::with_capacity(12);
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(invalid)?;
            attributes.push((
                attribute.key.0,
                attribute.normalized_value(XmlVersion::Implicit1_0).map_err(invalid)?,
            ));
        }
        Ok(Self { name: tag.local_name().into_inner(), line, attributes })
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| *key == attribute).map(|(_, value)| &**value)
    }

    pub fn required(&self, attribute: &str) -> Result<&str> {
        self.text(attribute).ok_or_else(|| self.lacks(attribute))
    }

    pub fn number(&self, attribute: &str) -> Result<Option<f64>> {
        self.text(attribute)
            .map(|text| finite(text).map_err(|cause| cause.within(format_args!("attribute `{attribute}`"))))
            .transpose()
    }

    pub fn whole(&self, attribute: &str) -> Result<i64> {
        let text = self.required(attribute)?;
        text.trim().parse().map_err(|_| {
            Diagnostic::new(format!("attribute `{attribute}`: `{}` is not a whole number", excerpt(text)))
        })
    }

    pub fn required_number(&self, attribute: &str) -> Result<f64> {
        self.number(attribute)?.ok_or_else(|| self.lacks(attribute))
    }

    fn lacks(&self, attribute: &str) -> Diagnostic {
        Diagnostic::new(format!("<{}> has no attribute `{attribute}`", self.name))
    }
}

pub fn finite(text: &str) -> Result<f64> {
    let number = fast_float2::parse::<f64, _>(text.trim()).ok().filter(|number| number.is_finite());
    number.ok_or_else(|| Diagnostic::new(format!("`{}` is not a finite number", excerpt(text))))
}

struct LineCounter<R> {
    inner: R,
    line: u64,
    /// Bytes of the current tag or text.
    taken: usize,
}

impl<R: BufRead> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl<R: BufRead> BufRead for LineCounter<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken > MAX_LINE { Err(too_long("tag or text")) } else { self.inner.fill_buf() }
    }

    fn consume(&mut self, length: usize) {
        if length > 0
            && let Ok(buffered) = self.inner.fill_buf()
        {
            self.line += memchr::memchr_iter(b'\n', &buffered[..length]).count() as u64;
        }
        self.taken += length;
        self.inner.consume(length);
    }
}
