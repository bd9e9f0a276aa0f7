//! Linked `cedro serve` processes, beside a central one that is told all that they are told.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::relay::Relay;
use crate::connectors::{Site, eventually, parse_lines};

const SERVE: &str = "serve q.cedr --listen 0 --state state --config c.toml --clock events";
const PATIENCE: Duration = Duration::from_secs(90);
/// Between two looks. Each costs the gateways more than the work that is waited for.
const PAUSE: Duration = Duration::from_millis(200);

/// Who dials, with which flag, and whom.
pub type Link = (usize, &'static str, usize);

pub struct Network {
    sites: Vec<Site>,
    is_running: Vec<bool>,
    links: Vec<(Link, Relay)>,
    central: Site,
    /// Each with its gateway.
    subscriptions: Vec<(usize, String)>,
    /// The queries of the files, each with its gateway.
    queries: Vec<(usize, String)>,
    random: fastrand::Rng,
    /// In seconds.
    clock: u64,
    /// Once there has been one, an absence may be marked as unconfirmed.
    has_had_fault: bool,
}

impl Network {
    /// `queries` are the gateways' files. `settings` go under `[links]`.
    pub fn start(links: &[Link], queries: &[&str], settings: &str) -> Self {
        let site = |(index, queries): (usize, &&str)| {
            let config = format!("[links]\nname = 'g{index}'\nwait = '10 min'\n{settings}");
            Site::new(queries, &config)
        };
        let named = queries
            .iter()
            .enumerate()
            .filter_map(|(index, text)| Some((index, text.split_whitespace().nth(1)?.to_owned())));
        let mut network = Self {
            sites: queries.iter().enumerate().map(site).collect(),
            is_running: vec![false; queries.len()],
            links: links.iter().map(|&link| (link, Relay::new())).collect(),
            central: Site::new(&queries.join("\n"), ""),
            subscriptions: Vec::new(),
            queries: named.collect(),
            random: fastrand::Rng::with_seed(links.len() as u64),
            clock: 1000,
            has_had_fault: false,
        };
        network.central.start_as(SERVE, &[]);
        (0..network.size()).for_each(|index| network.revive(index));
        network.wait_until_whole();
        network
    }

    pub fn size(&self) -> usize {
        self.sites.len()
    }

    pub fn wait_until_whole(&self) {
        let others = self.size() - 1;
        for (index, site) in self.sites.iter().enumerate() {
            let ends = self.links.iter().flat_map(|(link, _)| [link.0, link.2]);
            let neighbours = ends.filter(|&end| end == index).count();
            eventually("all links", || {
                let view = parse_lines(&site.request("GET /links", "")).remove(0);
                let count = |list: &str, flag: &str| {
                    let all = view[list].as_array().unwrap().iter();
                    all.filter(|it| it[flag] == true).count()
                };
                let counts = (count("gateways", "caught_up"), count("links", "up"));
                let is_whole = counts == (others, neighbours);
                if !is_whole {
                    sleep(PAUSE);
                }
                is_whole.then_some(())
            });
        }
    }

    pub fn revive(&mut self, index: usize) {
        let dialled = self.links.iter().filter(|(link, _)| link.0 == index);
        let flags = dialled.map(|(link, relay)| format!(" {} {}", link.1, relay.address));
        let arguments = SERVE.to_owned() + &flags.collect::<String>();
        self.sites[index].start_as(&arguments, &[]);
        self.is_running[index] = true;
        for link in (0..self.links.len()).filter(|&link| self.links[link].0.2 == index) {
            self.mend(link);
        }
    }

    pub fn kill(&mut self, index: usize) {
        self.sites[index].kill();
        (self.is_running[index], self.has_had_fault) = (false, true);
        // Another test's gateway may get its port.
        let incoming = self.links.iter().filter(|(link, _)| link.2 == index);
        incoming.for_each(|(_, relay)| relay.cut());
    }

    pub fn cut(&mut self, link: usize) {
        self.links[link].1.cut();
        self.has_had_fault = true;
    }

    pub fn mend(&self, link: usize) {
        let ((.., dialled), relay) = &self.links[link];
        relay.lead_to(self.sites[*dialled].address());
    }

    #[track_caller]
    fn tell(&self, index: usize, target: &str, body: &str) {
        for site in [&self.sites[index], &self.central] {
            let answer = site.request(target, body);
            let is_bad = answer.contains("\"error\"") || answer.contains("\"problems\"");
            assert!(!is_bad, "g{index}: {target} {body}: {answer}");
        }
    }

    #[track_caller]
    pub fn subscribe(&mut self, index: usize, name: &str, text: &str) {
        self.tell(index, &format!("PUT /subscriptions/{name}"), text);
        self.subscriptions.push((index, name.into()));
    }

    #[track_caller]
    pub fn unsubscribe(&mut self, name: &str) {
        let place = self.subscriptions.iter().position(|it| it.1 == name);
        let (index, _) = self.subscriptions.remove(place.unwrap());
        self.tell(index, &format!("DELETE /subscriptions/{name}"), "");
    }

    #[track_caller]
    pub fn advertise(&self, index: usize, name: &str, filter: &str) {
        self.tell(index, &format!("PUT /advertisements/{name}"), filter);
    }

    /// Posts events to one gateway, each a second after the last that any has had.
    #[track_caller]
    pub fn publish(&mut self, index: usize, mut events: Vec<Json>) {
        for event in &mut events {
            self.clock += 1;
            (event["time"], event["from"]) = (self.clock.into(), index.into());
        }
        self.tell(index, "POST /events", &json!(events).to_string());
    }

    /// Posts a few random events at a time to each running gateway, in rounds.
    pub fn bustle(&mut self, rounds: usize, event: fn(&mut fastrand::Rng) -> Json) {
        for index in (0..rounds * self.size())
            .map(|turn| turn % self.size())
            .collect::<Vec<_>>()
        {
            if self.is_running[index] {
                let events = (0..self.random.usize(1..8)).map(|_| event(&mut self.random));
                let events = events.collect();
                self.publish(index, events);
            }
        }
    }

    /// How many times an event has crossed a link, once all that is under way has arrived.
    pub fn crossings(&self) -> u64 {
        for site in &self.sites {
            // It is answered when this gateway has all that the others had for it.
            site.request("PUT /subscriptions/barrier", "Barrier");
        }
        let pages = self.sites.iter().map(|it| it.request("GET /metrics", ""));
        let page = pages.collect::<String>();
        let samples = page.lines().filter_map(|line| {
            let sample = line.strip_prefix("cedro_link_events_sent_total")?;
            Some(sample.rsplit(' ').next()?.parse::<u64>().unwrap())
        });
        samples.sum()
    }

    /// What one publisher sent keeps its order. Between publishers there is none.
    fn comparable(&self, mut events: Vec<Json>) -> Vec<Json> {
        for event in events.iter_mut().filter(|_| self.has_had_fault) {
            event.as_object_mut().unwrap().remove("unconfirmed");
        }
        events.sort_by_cached_key(|event| match event["from"].as_u64() {
            Some(publisher) => Ok(publisher),
            None => Err(event.to_string()),
        });
        events
    }

    fn received(&self, site: &Site, name: &str) -> Vec<Json> {
        let lines = parse_lines(&site.request(&format!("GET /subscriptions/{name}/events"), ""));
        assert!(lines.iter().zip(1..).all(|(line, id)| line["id"] == id));
        self.comparable(lines.iter().map(|line| line["event"].clone()).collect())
    }

    fn matched(&self, site: &Site, query: &str) -> Vec<Json> {
        let mut matches = site.matches(0);
        matches.retain(|found| found["type"] == query);
        for found in &mut matches {
            found.as_object_mut().unwrap().remove("id");
        }
        self.comparable(matches)
    }

    /// Waits until a gateway shows what the central one does, which must be something.
    #[track_caller]
    fn compare(&self, index: usize, name: &str, read: fn(&Self, &Site, &str) -> Vec<Json>) {
        let start = Instant::now();
        loop {
            let [found, expected] =
                [&self.sites[index], &self.central].map(|it| read(self, it, name));
            if found == expected && !found.is_empty() {
                return;
            }
            let beyond = |one: &[Json], other: &[Json]| {
                json!(Vec::from_iter(one.iter().filter(|it| !other.contains(it))))
            };
            assert!(
                start.elapsed() < PATIENCE,
                "`{name}` at g{index} has {} of {}; lacking {}; too many {}",
                found.len(),
                expected.len(),
                beyond(&expected, &found),
                beyond(&found, &expected),
            );
            sleep(PAUSE);
        }
    }

    #[track_caller]
    pub fn assert_as_central(&self, subscriptions: &[&str]) {
        for (index, name) in &self.subscriptions {
            if subscriptions.contains(&name.as_str()) && self.is_running[*index] {
                self.compare(*index, name, Self::received);
            }
        }
    }

    /// Lets every window close, and compares all subscriptions and all installed queries.
    #[track_caller]
    pub fn assert_all_as_central(&mut self) {
        self.clock += 100;
        self.publish(0, vec![json!({"type": "Tick"})]);
        for (index, query) in &self.queries {
            self.compare(*index, query, Self::matched);
        }
        for (index, name) in &self.subscriptions {
            self.compare(*index, name, Self::received);
        }
    }
}
