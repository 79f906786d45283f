//! The sorts, constants and variables that a symmetric net declares.

use std::rc::Rc;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use indexmap::IndexMap;

use super::unsupported;
use crate::net::Type;
use crate::xml::Element;

/// A sort as the types of its fields: products are flattened, and `dot` has none.
type Sort = Vec<Rc<Type>>;

/// The most fields of a sort, and the longest chain of sorts that name each other.
const MOST_FIELDS: usize = 64;

/// Everything is known by its `id`.
#[derive(Default)]
pub(super) struct Declarations<'a> {
    written: IndexMap<&'a str, Element<'a>>,
    sorts: IndexMap<&'a str, Sort>,
    /// The members of enumerations and partitions, each with its position.
    pub(super) constants: IndexMap<&'a str, (i64, Rc<Type>)>,
    /// Each with the name to show.
    pub(super) variables: IndexMap<&'a str, (&'a str, Sort)>,
    pub(super) partitions: IndexMap<&'a str, Partition>,
}

/// A division of an enumeration into classes.
pub(super) struct Partition {
    pub(super) classes: Rc<Type>,
    pub(super) members: Rc<Type>,
    /// Each member with its class.
    pub(super) pairs: Vec<(i64, i64)>,
}

impl<'a> Declarations<'a> {
    /// Reads `declaration` labels, whose entries may come in any order.
    pub(super) fn read(labels: impl Iterator<Item = Element<'a>>) -> Result<Self, Diagnostic> {
        let mut this = Self::default();
        let lists = labels.filter_map(|label| label.child("structure")?.child("declarations"));
        for entry in lists.flat_map(Element::children) {
            let id = entry.required_attribute("id")?;
            if this.written.insert(id, entry).is_some() {
                return Err(entry.error(format!("`{id}` is declared twice")));
            }
        }
        for (id, entry) in this.written.clone() {
            match entry.name() {
                "namedsort" | "partition" => _ = this.named(id, entry, 0)?,
                "variabledecl" => {
                    let sort = this.sort(entry.only_child()?)?;
                    let is_free = |name: &&str| {
                        !this.written.contains_key(name)
                            && this.variables.values().all(|(taken, _)| taken != name)
                    };
                    let name = entry.attribute("name").filter(|name| !name.is_empty());
                    this.variables.insert(id, (name.filter(is_free).unwrap_or(id), sort));
                }
                _ => return Err(unsupported(entry, "declaration")),
            }
        }
        Ok(this)
    }

    /// The named sorts that have one field.
    pub(super) fn types(&self) -> IndexMap<String, Type> {
        let simple = self.sorts.iter().filter(|(_, sort)| sort.len() == 1);
        let name = |id: &str| self.written[id].attribute("name").unwrap_or(id).to_owned();
        simple.map(|(&id, sort)| (name(id), Type::clone(&sort[0]))).collect()
    }

    pub(super) fn sort(&mut self, element: Element<'a>) -> Result<Sort, Diagnostic> {
        self.nested(element, 0)
    }

    fn nested(&mut self, element: Element<'a>, depth: usize) -> Result<Sort, Diagnostic> {
        let bound = |name| element.parse(element.required_attribute(name)?, "a whole number");
        let field = match element.name() {
            "dot" => return Ok(Sort::new()),
            "usersort" => {
                return self.named(element.required_attribute("declaration")?, element, depth);
            }
            "productsort" => {
                let mut fields = Sort::new();
                for factor in element.children() {
                    fields.extend(self.nested(factor, depth + 1)?);
                }
                if fields.len() > MOST_FIELDS {
                    return Err(element.error(format!("this has over {MOST_FIELDS} fields")));
                }
                return Ok(fields);
            }
            "cyclicenumeration" | "finiteenumeration" => {
                return Ok(vec![self.enumeration(element, "feconstant")?]);
            }
            "bool" => Type::Bool,
            "integer" => Type::Integer,
            "natural" => Type::Range(0..=i64::MAX),
            "positive" => Type::Range(1..=i64::MAX),
            "finiteintrange" => Type::Range(bound("start")?..=bound("end")?),
            _ => return Err(unsupported(element, "sort")),
        };
        if field.size() == Some(0) {
            return Err(element.error("this range ends before it starts"));
        }
        Ok(vec![Rc::new(field)])
    }

    fn named(&mut self, id: &'a str, user: Element, depth: usize) -> Result<Sort, Diagnostic> {
        if let Some(sort) = self.sorts.get(id) {
            return Ok(sort.clone());
        }
        if depth > MOST_FIELDS {
            return Err(
                user.error(format!("the sort `{id}` is made of itself, or nested too deep"))
            );
        }
        let entry = *find(&self.written, id, user, "sort")?;
        let sort = match entry.name() {
            "namedsort" => self.nested(entry.only_child()?, depth + 1)?,
            "partition" => vec![self.partition(id, entry, depth + 1)?],
            _ => return Err(user.error(format!("`{id}` is not a sort"))),
        };
        self.sorts.insert(id, sort.clone());
        Ok(sort)
    }

    /// The type whose values are the children called `member`.
    fn enumeration(&mut self, element: Element<'a>, member: &str) -> Result<Rc<Type>, Diagnostic> {
        let members = || element.children_named(member);
        let name =
            |member: Element| member.attribute("name").or(member.attribute("id")).map(String::from);
        let names: Vec<_> = members().filter_map(name).collect();
        if names.is_empty() {
            return Err(element.error(format!("`{}` has no `{member}`", element.name())));
        }
        let values = Rc::new(Type::Ordinal(names));
        for (position, member) in (0..).zip(members()) {
            let id = member.required_attribute("id")?;
            if self.constants.insert(id, (position, values.clone())).is_some() {
                return Err(member.error(format!("`{id}` is declared twice")));
            }
        }
        Ok(values)
    }

    fn partition(
        &mut self,
        id: &'a str,
        element: Element<'a>,
        depth: usize,
    ) -> Result<Rc<Type>, Diagnostic> {
        let Ok([members]) =
            <[_; 1]>::try_from(self.nested(element.required_child("usersort")?, depth)?)
        else {
            return Err(element.error("only an enumeration can be partitioned"));
        };
        let classes = self.enumeration(element, "partitionelement")?;
        let mut pairs = IndexMap::new();
        for (class, listed) in (0..).zip(element.children_named("partitionelement")) {
            for member in listed.children() {
                let id = member.required_attribute("declaration")?;
                let (position, sort) = find(&self.constants, id, member, "constant")?;
                if *sort != members || pairs.insert(*position, class).is_some() {
                    return Err(member.error(format!("`{id}` is of another sort, or listed twice")));
                }
            }
        }
        let pairs = pairs.into_iter().collect();
        self.partitions.insert(id, Partition { classes: classes.clone(), members, pairs });
        Ok(classes)
    }
}

/// What `user` refers to.
pub(super) fn find<'t, T>(
    table: &'t IndexMap<&str, T>,
    id: &str,
    user: Element,
    what: &str,
) -> Result<&'t T, Diagnostic> {
    let unknown = || user.error(format!("unknown {what} `{id}`")).help(suggest(id, table.keys()));
    table.get(id).ok_or_else(unknown)
}
