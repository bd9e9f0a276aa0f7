//! Where in the network the inputs of a query can come from.

use std::collections::BTreeSet;

use cedro::Program;
use cedro::split::Sites;
use cedro_lang::checked::{Clause, ClauseKind};
use cedro_lang::fold;
use cedro_routing::{Gateway, Record};

use crate::links::Network;

/// The name of another gateway as a site.
pub(super) fn site(gateway: &Gateway) -> String {
    format!("gateway.{}", gateway.record.name)
}

/// The types that a query reads and no query makes.
fn inputs<'a>(program: &'a Program, query: &str) -> BTreeSet<&'a str> {
    let (file, mut found) = (program.checked(), BTreeSet::new());
    let own = file.queries.iter().filter(|it| it.name == query);
    let mut left: Vec<&Clause> = own.map(|it| &it.clause).collect();
    while let Some(clause) = left.pop() {
        left.extend(&clause.operands);
        if let ClauseKind::Event(read) = clause.kind
            && file.queries.iter().all(|it| it.produces != read)
        {
            found.insert(file.types[read].name.as_str());
        }
    }
    found
}

/// The network, with what this gateway says of itself.
pub(super) struct Sources<'a> {
    pub network: &'a Network,
    pub own: &'a Record,
    pub nodes: &'a Sites,
}

impl Sources<'_> {
    /// Whether every gateway that is known of can be heard.
    pub fn is_settled(&self) -> bool {
        let mut others = self.network.gateways.iter();
        self.network.unmet.is_empty() && others.all(|it| it.caught_up && it.route.is_some())
    }

    /// All that [`of`](Self::of) reads, to tell when it may give something else.
    pub fn outline(&self) -> String {
        let offer = |record: &Record| format!("{:?}", (record.id, &record.types, record.complete));
        let way = |it: &Gateway| it.route.as_ref().map(|route| route.via);
        let others = self.network.gateways.iter();
        let others = others.map(|it| format!("{} {:?}", offer(&it.record), way(it)));
        others.chain([offer(self.own)]).collect()
    }

    /// The sites of a query's inputs. Behind each link there is one: the gateway that has all that
    /// the query reads from there, or else the neighbour, where the others' events meet.
    pub fn of(&self, program: &Program, query: &str) -> Sites {
        let (inputs, gateways) = (inputs(program, query), &self.network.gateways);
        let via = |gateway: &Gateway| gateway.route.as_ref().map(|route| route.via);
        let is_source = |it: &&Gateway| inputs.iter().any(|name| it.record.may_publish(name));
        let sources: Vec<_> = gateways.iter().filter(is_source).collect();
        let mut sites = self.nodes.clone();
        for input in &inputs {
            let advertises =
                |it: &&Gateway| it.record.types.iter().any(|it| fold(it) == fold(input));
            // Until it is advertised, nobody has said that it arises elsewhere.
            if self.own.may_publish(input) || !sources.iter().any(advertises) {
                sites.add(input, Sites::HERE);
            }
            for &source in sources.iter().filter(|it| it.record.may_publish(input)) {
                let is_alone = sources.iter().filter(|it| via(it) == via(source)).count() == 1;
                let neighbour = gateways.iter().find(|it| Some(it.record.id) == via(source));
                sites.add(
                    input,
                    &site(neighbour.filter(|_| !is_alone).unwrap_or(source)),
                );
            }
        }
        sites
    }
}
