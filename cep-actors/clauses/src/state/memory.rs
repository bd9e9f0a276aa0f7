//! The array of words, the texts that it refers to, and the values of messages.

use cedro_kernel::Buffer;

use super::{CELL_WORDS, Cell};
use crate::plan::Plan;
#[cfg(feature = "alloc")]
use crate::short_cuts::ShortCuts;
use crate::{Datum, Functions, Storage, Texts, Value};

/// Consecutive cells, by the word at which the first begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slots(pub u32);

impl Slots {
    pub const CONSTANTS: Self = Self(CELL_WORDS);

    /// The cells from this one on.
    #[inline]
    pub fn at(self, slot: impl Into<usize>) -> Self {
        Self(self.0 + slot.into() as u32 * CELL_WORDS)
    }
}

/// The values of an occurrence in flight, shared by all its receivers. The first cell counts the
/// holders and the slots in use, and links the packet into the spare list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Packet(u32);

impl Packet {
    /// For an occurrence without values.
    pub const EMPTY: Self = Self(0);

    const HOLDERS: u32 = 0;
    const WIDTH: u32 = 1;
    const NEXT_SPARE: u32 = 2;

    #[inline]
    pub fn slots(self) -> Slots {
        Slots(self.0 + CELL_WORDS)
    }
}

#[inline]
fn read(words: &[u32], at: Slots) -> Cell {
    let words = &words[at.0 as usize..at.0 as usize + CELL_WORDS as usize];
    Cell {
        bits: u64::from(words[0]) | u64::from(words[1]) << 32,
        tag: words[2],
    }
}

#[inline]
pub(super) fn write(words: &mut [u32], at: Slots, cell: Cell) {
    let words = &mut words[at.0 as usize..at.0 as usize + CELL_WORDS as usize];
    words.copy_from_slice(&[cell.bits as u32, (cell.bits >> 32) as u32, cell.tag]);
}

/// Rows and packets *hold* their texts. Scratch space only borrows them, within one method.
pub(crate) struct Memory<S: Storage> {
    pub words: S::Words,
    pub texts: S::Texts,
    pub functions: S::Functions,
    /// Temporaries of the expression being evaluated.
    pub saved: Slots,
    /// What the port took from the arrival, with the key first.
    pub incoming: Slots,
    /// A match being assembled.
    pub frame: Slots,
    /// Makes hashes unpredictable. No answer depends on it.
    pub seed: u32,
    /// Texts that could not be stored, and were taken as missing.
    pub lost_texts: u32,
    /// How many serial numbers have been given out.
    pub serials: i64,
    /// The time after which `EVERY` stops, as microseconds before the last instant.
    pub ticks_withheld: u64,
    spare_packet: u32,
    #[cfg(feature = "alloc")]
    pub short_cuts: ShortCuts,
}

impl<S: Storage> Memory<S> {
    pub const EMPTY: Self = Self {
        words: S::Words::EMPTY,
        texts: S::Texts::EMPTY,
        functions: S::Functions::NONE,
        saved: Slots(0),
        incoming: Slots(0),
        frame: Slots(0),
        seed: 0,
        lost_texts: 0,
        serials: 0,
        ticks_withheld: 0,
        spare_packet: 0,
        #[cfg(feature = "alloc")]
        short_cuts: ShortCuts::NONE,
    };

    pub fn reset(&mut self) {
        self.words.clear();
        self.texts.clear();
        #[cfg(feature = "alloc")]
        {
            self.short_cuts = ShortCuts::NONE;
        }
        (self.lost_texts, self.spare_packet, self.ticks_withheld) = (0, 0, 0);
    }

    /// Lays out the constants, the scratch space and the meters in an empty memory.
    pub fn prepare(&mut self, plan: &Plan<'_>) -> Option<()> {
        self.grow(plan.fixed_words() + plan.meter_words())?;
        self.saved = Slots::CONSTANTS.at(plan.constants.len());
        self.incoming = self.saved.at(plan.widths.saved);
        self.frame = self.incoming.at(plan.widths.frame);
        for (index, constant) in plan.constants.iter().enumerate() {
            let text = |run: &crate::plan::Run| plan.text.get(run.start as usize..run.end as usize);
            let cell = self.intern(constant.map_text(|run| text(run).unwrap_or("")));
            self.hold(Slots::CONSTANTS.at(index), cell);
        }
        (self.lost_texts == 0).then_some(())
    }

    /// Adds zeroed words at the end.
    #[cold]
    pub fn grow(&mut self, words: u32) -> Option<u32> {
        let start = u32::try_from(self.words.len()).ok()?;
        start.checked_add(words)?;
        self.words.try_extend(words as usize, 0).ok()?;
        Some(start)
    }

    #[inline]
    pub fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    #[inline]
    pub fn set_word(&mut self, at: u32, word: u32) {
        self.words[at as usize] = word;
    }

    #[inline]
    pub fn get(&self, at: Slots) -> Cell {
        read(&self.words, at)
    }

    #[inline(never)]
    pub fn call(&mut self, function: u8, arguments: u8, first: Slots) -> Cell {
        let arguments = (0..arguments).map(|index| read(&self.words, first.at(index)).value());
        self.functions
            .call(function, arguments, &mut self.texts)
            .into()
    }

    /// Writes scratch space, or a cell that never has text.
    #[inline]
    pub fn set(&mut self, at: Slots, cell: Cell) {
        write(&mut self.words, at, cell);
    }

    /// Writes a cell of a row or packet that has no text yet.
    #[inline]
    pub fn hold(&mut self, at: Slots, cell: Cell) {
        if let Some(id) = cell.text() {
            self.texts.retain(id);
        }
        self.set(at, cell);
    }

    /// Writes a cell of a row, letting go of any text that it had.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn replace(&mut self, at: Slots, cell: Cell) {
        let words = &mut *self.words;
        let before = read(words, at);
        write(words, at, cell);
        if let Some(id) = cell.text() {
            self.texts.retain(id);
        }
        if let Some(id) = before.text() {
            self.texts.release(id);
        }
    }

    /// Copies cells over those of a row. The texts of cells that stay the same are not touched.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub fn replace_all(&mut self, to: Slots, from: Slots, count: usize) {
        for slot in 0..count {
            let cell = self.get(from.at(slot));
            if cell != self.get(to.at(slot)) {
                self.replace(to.at(slot), cell);
            }
        }
    }

    /// Adds to a cell that holds a count or is missing, and gives the new count.
    #[inline]
    pub fn add_to(&mut self, at: Slots, step: i64) -> i64 {
        let count = self.get(at).int().unwrap_or(0).wrapping_add(step);
        self.set(at, count.into());
        count
    }

    /// Copies cells into a row or packet that has no text there yet.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn hold_all(&mut self, to: Slots, from: Slots, count: usize) {
        for slot in 0..count {
            let words = &mut *self.words;
            let cell = read(words, from.at(slot));
            write(words, to.at(slot), cell);
            if let Some(id) = cell.text() {
                self.texts.retain(id);
            }
        }
    }

    /// Copies cells into scratch space.
    #[inline]
    pub fn copy(&mut self, to: Slots, from: Slots, count: usize) {
        for slot in 0..count {
            self.set(to.at(slot), self.get(from.at(slot)));
        }
    }

    /// Makes cells of scratch space missing.
    #[inline]
    pub fn blank(&mut self, cells: Slots, count: usize) {
        for slot in 0..count {
            self.set(cells.at(slot), Cell::MISSING);
        }
    }

    /// Makes cells of a row or packet missing, and lets go of their texts.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn clear(&mut self, cells: Slots, count: usize) {
        for slot in 0..count {
            let words = &mut *self.words;
            let before = read(words, cells.at(slot));
            write(words, cells.at(slot), Cell::MISSING);
            if let Some(id) = before.text() {
                self.texts.release(id);
            }
        }
    }

    #[inline]
    pub fn intern(&mut self, datum: Datum<'_>) -> Cell {
        let value = datum.and_then_text(|text| {
            let id = self.texts.intern(text);
            self.stored_text(id)
        });
        value.into()
    }

    /// The value of a text just stored, counting it if there was no room.
    pub fn stored_text(&mut self, id: Option<u32>) -> Value<u32> {
        id.map(Value::Text).unwrap_or_else(|| {
            super::count(&mut self.lost_texts);
            Value::Missing
        })
    }

    #[inline]
    pub fn datum(&self, at: Slots) -> Datum<'_> {
        self.datum_of(self.get(at))
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn datum_of(&self, cell: Cell) -> Datum<'_> {
        match cell.int() {
            Some(whole) if S::SHORT_CUTS => Value::Int(whole),
            _ => cell.value().map_text(|&id| self.texts.get(id)),
        }
    }

    /// A packet with one holder, whose `width` slots the caller fills with [`Memory::hold`].
    #[inline]
    pub fn new_packet(&mut self, plan: &Plan<'_>, width: usize) -> Option<Packet> {
        if width == 0 {
            return Some(Packet::EMPTY);
        }
        let at = match self.spare_packet {
            0 => self.grow(plan.packet_words())?,
            spare => spare,
        };
        self.spare_packet = self.word(at + Packet::NEXT_SPARE);
        self.set_word(at + Packet::HOLDERS, 1);
        self.set_word(at + Packet::WIDTH, width as u32);
        Some(Packet(at))
    }

    /// A packet with one holder and these values. Any that are left out are missing.
    #[inline]
    pub fn packet_of<'v>(
        &mut self,
        plan: &Plan<'_>,
        width: usize,
        values: impl IntoIterator<Item = Datum<'v>>,
    ) -> Option<Packet> {
        let packet = self.new_packet(plan, width)?;
        for (slot, datum) in (0..width).zip(values) {
            let cell = self.intern(datum);
            self.hold(packet.slots().at(slot), cell);
        }
        Some(packet)
    }

    #[inline]
    pub fn packet_width(&self, packet: Packet) -> usize {
        if packet == Packet::EMPTY {
            0
        } else {
            self.word(packet.0 + Packet::WIDTH) as usize
        }
    }

    #[inline]
    pub fn share_packet(&mut self, packet: Packet, more_holders: u32) {
        if packet != Packet::EMPTY {
            self.words[(packet.0 + Packet::HOLDERS) as usize] += more_holders;
        }
    }

    /// Turns the sender's hold on a packet into one for each of its receivers.
    #[inline(always)]
    pub fn hand_on_packet(&mut self, packet: Packet, receivers: u32) {
        match receivers {
            0 => self.release_packet(packet),
            1 => {}
            _ => self.share_packet(packet, receivers - 1),
        }
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn release_packet(&mut self, packet: Packet) {
        if packet == Packet::EMPTY {
            return;
        }
        let holders = &mut self.words[(packet.0 + Packet::HOLDERS) as usize];
        *holders -= 1;
        if *holders == 0 {
            self.clear(packet.slots(), self.packet_width(packet));
            self.set_word(packet.0 + Packet::NEXT_SPARE, self.spare_packet);
            self.spare_packet = packet.0;
        }
    }
}
