//! Streams the elements of an XML file whose content is all in attributes.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::file::{SourceFile, unreadable};
use crate::diagnostic::{Diagnostic, Result, excerpt};

pub struct Element<'a> {
    pub name: &'a str,
    pub line: u64,
    attributes: Vec<(&'a str, Cow<'a, str>)>,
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

/// Visits every element in order. An error gets the file and the line.
pub fn each_element(file: SourceFile, mut visit: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    let name = file.name.clone();
    let mut reader = Reader::from_reader(LineCounter { inner: file.into_reader()?, line: 1 });
    let (mut buffer, mut open) = (Vec::new(), 0_usize);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let line = reader.get_ref().line;
        match event {
            Ok(Event::Start(tag)) => {
                open += 1;
                Element::new(&tag, line).and_then(|element| visit(&element))
            }
            Ok(Event::Empty(tag)) => Element::new(&tag, line).and_then(|element| visit(&element)),
            Ok(Event::End(_)) => {
                open = open.saturating_sub(1);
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
        self.inner.fill_buf()
    }

    fn consume(&mut self, length: usize) {
        if length > 0
            && let Ok(buffered) = self.inner.fill_buf()
        {
            self.line += buffered[..length].iter().filter(|&&byte| byte == b'\n').count() as u64;
        }
        self.inner.consume(length);
    }
}
