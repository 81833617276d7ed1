//! Constant shuffles, solved for one result register at a time as a choice of source bytes.
//!
//! AVX2 shuffles are cheap within each 16-byte half of a register and dear across halves. So a shuffle becomes moves
//! of whole halves plus a shuffle within them, in whichever order lets both halves use one pattern. The builder merges
//! the steps that sibling shuffles share, which is how the usual transposes come about.

use smallvec::SmallVec;

use super::part::Part;
use super::{Selector, Val, size_for};
use crate::machine::{Op, Reg};

/// A byte of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Byte {
    reg: Reg,
    at: u8,
}

/// The source of each byte of a result; `None` where any will do.
#[derive(Clone, Copy)]
struct Picks([Option<Byte>; 32]);

impl Picks {
    fn from_fn(pick: impl Fn(u8) -> Option<Byte>) -> Self {
        Self(std::array::from_fn(|to| pick(to as u8)))
    }

    fn get(&self, to: u8) -> Option<Byte> {
        self.0[usize::from(to)]
    }

    fn all(&self, test: impl Fn(u8, Byte) -> bool) -> bool {
        (0..32).all(|to| self.get(to).is_none_or(|from| test(to, from)))
    }

    fn sources(&self) -> SmallVec<[Reg; 4]> {
        distinct(self.0.iter().flatten().map(|from| from.reg))
    }

    /// The halves of registers that one half of the result draws on, each named by its first byte.
    fn halves(&self, half: usize) -> SmallVec<[Byte; 4]> {
        distinct(self.0[half * 16..][..16].iter().flatten().map(|&from| Byte { at: from.at & 16, ..from }))
    }

    /// Whether bytes move in aligned groups of `width`.
    fn moves_whole(&self, width: u8) -> bool {
        self.all(|to, from| {
            let start = Byte { at: from.at - from.at % width, ..from };
            from.at % width == to % width && self.get(to - to % width) == Some(start)
        })
    }

    /// Whether both halves have one pattern, given that no byte crosses between them.
    fn is_symmetric(&self) -> bool {
        self.all(|to, from| self.get(to ^ 16).is_none_or(|twin| twin == Byte { at: from.at ^ 16, ..from }))
    }

    /// The source of a group of bytes in a symmetric pattern, as a position within the half.
    fn symmetric(&self, to: u8) -> Option<Byte> {
        self.get(to).or(self.get(to + 16)).map(|from| Byte { at: from.at % 16, ..from })
    }

    fn only(&self, reg: Reg) -> Self {
        Self(self.0.map(|from| from.filter(|from| from.reg == reg)))
    }
}

pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> SmallVec<[T; 4]> {
    let mut found = SmallVec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

/// An immediate of four two-bit fields.
fn fields(field: impl Fn(u8) -> u8) -> u8 {
    (0..4).fold(0, |imm, at| imm | field(at) << (2 * at))
}

impl Selector<'_> {
    pub fn shuffle(&self, a: &Val, b: &Val, lanes: &[u8]) -> Val {
        self.pick_lanes(a.width, lanes.len() as u8, |to| {
            (if lanes[to] < a.lanes { a } else { b }, lanes[to] % a.lanes)
        })
    }

    /// A vector whose every lane is some lane of another with the same width.
    pub fn pick_lanes<'v>(&self, width: u8, lanes: u8, origin: impl Fn(usize) -> (&'v Val, u8)) -> Val {
        let (step, bytes) = (usize::from(width), usize::from(width) * usize::from(lanes));
        Val::from_parts(width, lanes, |part| {
            let picks = Picks::from_fn(|to| {
                let to = Some(part * 32 + usize::from(to)).filter(|&to| to < bytes)?;
                let (vector, lane) = origin(to / step);
                let start = usize::from(lane) * step + to % step;
                Some(Byte { reg: vector.parts[start / 32], at: (start % 32) as u8 })
            });
            self.permute(&picks, size_for(bytes - part * 32))
        })
    }

    fn permute(&self, picks: &Picks, size: u8) -> Reg {
        let (p, sources) = (self.part(size, 4), picks.sources());
        if let Some(broadcast) = self.as_broadcast(picks, size) {
            return broadcast;
        }
        if picks.all(|to, from| to / 16 == from.at / 16) {
            return within_halves(p, picks);
        }
        let halves = [picks.halves(0), picks.halves(1)];
        let crosses_once = size == 32 && sources.len() == 1 && picks.moves_whole(4) && !picks.moves_whole(16);
        if crosses_once {
            let source = |to: u8, width: u8| picks.get(to * width).map_or(0, |from| from.at / width);
            return match picks.moves_whole(8) {
                true => p.op1_imm(Op::Vpermpd, sources[0], fields(|to| source(to, 8))),
                false => p.op2(Op::Vpermps, self.b.lanes(4, |to| source(to as u8, 4).into()), sources[0]),
            };
        }
        // Where each byte would be if the halves that it needs were paired up in order of appearance.
        let paired = |pairs: &[Reg]| {
            Picks::from_fn(|to| {
                let from = picks.get(to)?;
                let pair = halves[usize::from(to / 16)]
                    .iter()
                    .position(|&half| half == Byte { at: from.at & 16, ..from })?;
                Some(Byte { reg: pairs[pair], at: to & 16 | from.at & 15 })
            })
        };
        let pair = |at: usize| self.join_halves(halves[0].get(at).copied(), halves[1].get(at).copied());
        let pairs: SmallVec<[Reg; 4]> = (0..halves[0].len().max(halves[1].len())).map(pair).collect();
        let paired = paired(&pairs);
        if paired.is_symmetric() || !halves.iter().all(|list| list.iter().all(|half| half.at == list[0].at)) {
            return within_halves(p, &paired);
        }
        let [low, high] = [0, 1].map(|half| {
            let mirrored = Picks::from_fn(|to| {
                picks.get(16 * half + to % 16).map(|from| Byte { at: to & 16 | from.at & 15, ..from })
            });
            Some(Byte { reg: within_halves(p, &mirrored), at: halves[usize::from(half)][0].at })
        });
        self.join_halves(low, high)
    }

    /// Matches one lane in every position, if that lane is first in its register or still in memory.
    fn as_broadcast(&self, picks: &Picks, size: u8) -> Option<Reg> {
        let first = picks.get(0)?;
        let repeats = |&width: &u8| {
            picks.get(width).is_some()
                && picks.all(|to, from| from == Byte { at: first.at + to % width, ..first })
        };
        let width = [1, 2, 4, 8].into_iter().find(repeats)?;
        let is_at_hand = first.at == 0 || self.b.in_memory(first.reg, first.at, width).is_some();
        is_at_hand
            .then(|| self.broadcast(self.bytes_from(first.reg, first.at, width), width, size / width).reg())
    }

    /// A register made of two halves, at least one of which is given.
    fn join_halves(&self, low: Option<Byte>, high: Option<Byte>) -> Reg {
        let p = self.part(32, 4);
        let in_memory = |half: Byte| self.b.in_memory(half.reg, half.at, 16);
        let as_low = |half: Byte| match in_memory(half) {
            Some(mem) => self.load_bytes(mem, 16),
            None => self.bytes_from(half.reg, half.at, 16),
        };
        let (low, high) = match (low, high) {
            (Some(low), None) => return as_low(low),
            (low, high) => {
                let high = high.expect("one half is given");
                (low.unwrap_or(Byte { at: 0, ..high }), high)
            }
        };
        match (low.at, high.at) {
            (0, 16) if low.reg == high.reg => low.reg,
            (0, 16) => p.op2_imm(Op::Vblendps, low.reg, high.reg, 0xf0),
            _ if (low.at == 0 || in_memory(low).is_some()) && (high.at == 0 || in_memory(high).is_some()) => {
                p.op2_imm(Op::Vinsertf128, as_low(low), as_low(high), 1)
            }
            _ => p.op2_imm(Op::Vperm2f128, low.reg, high.reg, low.at / 16 + high.at + 0x20),
        }
    }
}

/// A shuffle in which no byte crosses between halves.
fn within_halves(p: Part, picks: &Picks) -> Reg {
    let sources = picks.sources();
    let in_words = picks.moves_whole(4);
    let in_place = picks.all(|to, from| from.at == to);
    let byte_control = |picks: &Picks| p.b.bytes(picks.0.map(|from| from.map_or(0x80, |from| from.at % 16)));
    let symmetric_words = in_words && picks.is_symmetric();
    match sources[..] {
        [only] if in_place => return only,
        [only] if symmetric_words => {
            return p.op1_imm(
                Op::Vpshufd,
                only,
                fields(|to| picks.symmetric(4 * to).map_or(0, |from| from.at / 4)),
            );
        }
        [only] => return p.op2(Op::Vpshufb, only, byte_control(picks)),
        [a, b]
            if let Some(result) =
                one_instruction(p, picks, a, b).or_else(|| one_instruction(p, picks, b, a)) =>
        {
            return result;
        }
        _ => {}
    }
    if symmetric_words && !in_place {
        return shuffle_words(p, picks, sources[0]);
    }
    if !in_words {
        let pieces = sources.iter().map(|&reg| p.op2(Op::Vpshufb, reg, byte_control(&picks.only(reg))));
        return pieces.reduce(|a, b| p.or(a, b)).expect("a shuffle has a source");
    }
    sources[1..].iter().fold(within_halves(p, &picks.only(sources[0])), |result, &reg| {
        let own = picks.only(reg);
        p.blend_lanes(|word| own.0[4 * word].is_some(), within_halves(p, &own), result)
    })
}

/// Matches interleaving and shifting across two registers.
fn one_instruction(p: Part, picks: &Picks, a: Reg, b: Reg) -> Option<Reg> {
    const INTERLEAVES: [(u8, [Op; 2]); 4] = [
        (8, [Op::Vunpcklpd, Op::Vunpckhpd]),
        (4, [Op::Vunpcklps, Op::Vunpckhps]),
        (2, [Op::Vpunpcklwd, Op::Vpunpckhwd]),
        (1, [Op::Vpunpcklbw, Op::Vpunpckhbw]),
    ];
    let is = |to: u8, from: Byte, second: bool, at: u8| {
        from == Byte { reg: if second { b } else { a }, at: to & 16 | at }
    };
    for (width, ops) in INTERLEAVES {
        for (op, start) in ops.into_iter().zip([0, 8]) {
            let lane = |to: u8| to % 16 / width;
            if picks
                .all(|to, from| is(to, from, lane(to) % 2 == 1, start + lane(to) / 2 * width + to % width))
            {
                return Some(p.op2(op, a, b));
            }
        }
    }
    let shift = picks.symmetric(0)?.at;
    let shifts = picks.all(|to, from| is(to, from, to % 16 + shift >= 16, (to + shift) % 16));
    shifts.then(|| p.op2_imm(Op::Vpalignr, b, a, shift))
}

/// Any symmetric pattern of 32-bit words: `vshufps` takes two words from each operand, so each pair is first brought
/// into one register.
fn shuffle_words(p: Part, picks: &Picks, any: Reg) -> Reg {
    let [(low, first), (high, second)] = [0, 8].map(|to| {
        let (x, y) = (picks.symmetric(to), picks.symmetric(to + 4));
        let x = x.or(y).unwrap_or(Byte { reg: any, at: 0 });
        let y = y.unwrap_or(x);
        let (i, j) = (x.at / 4, y.at / 4);
        if x.reg == y.reg {
            (x.reg, [i, j])
        } else if i == j {
            (
                p.op2(if i < 2 { Op::Vunpcklps } else { Op::Vunpckhps }, x.reg, y.reg),
                [i % 2 * 2, i % 2 * 2 + 1],
            )
        } else {
            (p.op2_imm(Op::Vblendps, x.reg, y.reg, 0x11 << j), [i, j])
        }
    });
    p.op2_imm(Op::Vshufps, low, high, fields(|to| [first, second].as_flattened()[usize::from(to)]))
}
