//! The queries that a node is to run, and whether it can meet their deadlines.

use std::path::Path;

use cedro::{Options, Program};
use cedro_io::link::Processor;
use cedro_lang::analysis::{Board, require_deadlines};

use super::{Config, Setup};

const UNLESS: &str =
    "`board` describes another board, and `skip_analysis = true` uploads it regardless";

pub struct Queries {
    pub program: Program,
    /// The one that the configuration names.
    pub board: Option<Board>,
    name: String,
    source: String,
    /// Whether the analysis waits for the node to tell its processor.
    awaits_board: bool,
}

impl Queries {
    pub fn load(path: &Path, config: &Config, setup: &Setup) -> Result<Self, String> {
        let name = path.display().to_string();
        let failed = |why: String| format!("queries: {name}: {why}");
        let text = std::fs::read(setup.base.join(path)).map_err(|it| failed(it.to_string()))?;
        let source = cedro_io::decode_text(&text);
        let options = Options::default().time_zone(setup.hub.time_zone().clone());
        let program = Program::compile_with(&source, &options);
        let mut queries = Self {
            program: program.map_err(|it| failed(it.to_string()))?,
            board: None,
            name,
            source,
            awaits_board: config.board.is_none() && !config.skip_analysis,
        };
        if let Some(board) = config.board.as_ref().filter(|_| !config.skip_analysis) {
            let board = Board::find(board, &setup.base).map_err(|why| format!("board: {why}"))?;
            queries.check(&board)?;
            queries.board = Some(board);
        }
        Ok(queries)
    }

    pub fn check_for(&self, processor: Option<Processor>) -> Result<(), String> {
        let name = processor.and_then(Processor::board);
        let board = name.filter(|_| self.awaits_board).and_then(Board::named);
        board.map_or(Ok(()), |board| self.check(&board))
    }

    fn check(&self, board: &Board) -> Result<(), String> {
        require_deadlines(self.program.checked(), board, UNLESS).map_err(|errors| {
            let each = (errors.iter()).map(|it| it.render(&self.name, &self.source, false));
            each.collect::<Vec<_>>().join("\n\n")
        })
    }
}
