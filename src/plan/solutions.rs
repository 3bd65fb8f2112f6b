//! What a SPARQL query asks of its goal's rows, beyond what rules can say.

#[derive(Clone, Debug, Default)]
pub struct Solutions {
    /// The selected variables. The goal may have further columns, which are only there to sort by.
    pub variables: Vec<String>,
    /// For each column of the goal, what its names are, if the query shows that.
    pub kinds: Vec<Option<TermKind>>,
    /// Each column to sort by, with whether it descends.
    pub order: Vec<(usize, bool)>,
    pub offset: usize,
    pub limit: Option<usize>,
    pub is_ask: bool,
    pub operator: Option<StreamOperator>,
    /// The rules that the query became.
    pub rules: String,
}

/// RDF tells text from individuals, and Wayside has names for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    Resource,
    Literal,
}

/// What each tick reports: RSP-QL's RSTREAM, ISTREAM and DSTREAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamOperator {
    Whole,
    Added,
    Removed,
}

impl Solutions {
    /// Whether the goal's rows are not the answer as they stand.
    pub fn rearranges(&self) -> bool {
        !self.order.is_empty() || self.offset > 0 || self.limit.is_some()
    }
}
