//! Writes a study as a page, a workbook or a folder of CSV files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Study;
use super::table::{Field, Table};
use crate::diagnostic::{Diagnostic, Result};
use crate::output::{as_text, write_records};

/// Where a study goes. Its name tells its form.
pub struct Target {
    path: PathBuf,
    ending: String,
    /// The files that the study is made from, which it must not overwrite.
    inputs: Vec<PathBuf>,
}

impl Target {
    /// Refuses a place that cannot be written, before the work is done.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let target = Self {
            path: path.into(),
            ending,
            inputs: inputs.iter().filter_map(|input| input.canonicalize().ok()).collect(),
        };
        let refuse = |cause: &str, hint: &str| Err(Diagnostic::new(cause).hint(hint).within(path.display()));
        if target.is_folder()
            && (path.is_file()
                || !path.exists() && ["csv", "pdf", "xls", "json", "docx", "ods"].contains(&&*target.ending))
        {
            return refuse(
                "a study is a page, a workbook or a folder of CSV files",
                "end its name with .html or .xlsx, or name a folder; a browser prints the page as PDF",
            );
        } else if !target.is_folder() && path.is_dir() {
            return refuse("this is a folder", "give the study another name");
        } else if target.is_folder()
            && path.canonicalize().is_ok_and(|folder| target.inputs.contains(&folder))
        {
            return refuse("the study would be written among its own data", "name another folder");
        }
        std::fs::create_dir_all(target.folder())
            .map_err(|error| Diagnostic::from(error).within(path.display()))
            .map(|()| target)
    }

    fn is_folder(&self) -> bool {
        !["html", "htm", "xlsx"].contains(&&*self.ending)
    }

    fn folder(&self) -> &Path {
        if self.is_folder() {
            &self.path
        } else {
            self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
        }
    }

    /// Returns the file of the gates that were found, if one was written. One that is there may have been edited, and stays.
    pub fn write(&self, study: &Study) -> Result<Option<PathBuf>> {
        let files = match &*self.ending {
            "html" | "htm" => vec![(self.path.clone(), study.page()?.into_bytes())],
            "xlsx" => vec![(self.path.clone(), study.workbook()?)],
            _ => study
                .tables()
                .map(|table| Ok((self.path.join(format!("{}.csv", table.name)), csv(table)?)))
                .collect::<Result<_>>()?,
        };
        if let Some((input, _)) =
            files.iter().find(|(path, _)| path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)))
        {
            return Err(Diagnostic::new("the study would overwrite this file, which it is made from")
                .hint("give another --out")
                .within(input.display()));
        }
        let beside = if self.is_folder() {
            self.path.join("gates.geojson")
        } else {
            self.path.with_extension("gates.geojson")
        };
        let gates =
            study.found_gates.clone().filter(|_| !beside.exists()).map(|text| (beside, text.into_bytes()));
        for (path, bytes) in files.iter().chain(&gates) {
            self.replace(path, bytes).map_err(|error| Diagnostic::from(error).within(path.display()))?;
        }
        Ok(gates.map(|(path, _)| path))
    }

    /// So that a failure leaves an earlier study whole.
    fn replace(&self, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
        let mut file =
            tempfile::Builder::new().make_in(self.folder(), |path| std::fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }
}

fn csv(table: &Table) -> Result<Vec<u8>> {
    let (mut bytes, field) =
        (
            Vec::new(),
            |field: &Field| if let Field::Text(text) = field { as_text(text) } else { field.text() },
        );
    write_records(
        [table.columns.clone()]
            .into_iter()
            .chain(table.rows.iter().map(|row| row.iter().map(field).collect())),
        &mut bytes,
    )?;
    Ok(bytes)
}
