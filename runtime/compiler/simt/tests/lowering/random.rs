//! Seeded programs that are nearly all control flow, with a mixture of uniform and varying conditions.

use crate::harness::{CASES, Kernel};

struct Generator {
    state: u64,
    labels: u32,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn operand(&mut self) -> &'static str {
        self.pick(&[
            "a",
            "b",
            "c",
            "n",
            "3",
            "id",
            "in[a % 64]",
            "in[(b & 7) + id]",
            "(uint)get_global_id(1)",
        ])
    }

    fn condition(&mut self) -> String {
        let (a, b) = (self.operand(), self.operand());
        match self.below(4) {
            0 => format!("{a} & 2"),
            1 => format!("{a} < {b}"),
            2 => format!("{a} % 3 == 0 && {b} & 1"),
            _ => format!("({a} + n) % 5 < 3"),
        }
    }

    /// `jumps` are the statements that may leave from here.
    fn block(&mut self, depth: u32, jumps: &[String]) -> String {
        (0..=self.below(3)).map(|_| self.statement(depth, jumps)).collect()
    }

    fn statement(&mut self, depth: u32, jumps: &[String]) -> String {
        let (condition, label) = (self.condition(), self.labels);
        self.labels += 1;
        let with = |more: &[String]| [jumps, more].concat();
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 | 1 => format!("{} += {} * 3 + 1;", self.pick(&["a", "b", "c"]), self.operand()),
            2 => format!("out[id + 128] = out[id + 128] * 5 + {};", self.operand()),
            3 => format!("if ({condition}) {};", jumps[self.below(jumps.len())]),
            4 => format!("if ({condition}) {{ {} }}", self.block(depth - 1, jumps)),
            5 => format!(
                "if ({condition}) {{ {} }} else {{ {} }}",
                self.block(depth - 1, jumps),
                self.block(depth - 1, jumps)
            ),
            6 => format!("{{ {} }} l{label}:;", self.block(depth - 1, &with(&[format!("goto l{label}")]))),
            _ => {
                let (limit, body) =
                    (self.operand(), self.block(depth - 1, &with(&["break".into(), "continue".into()])));
                format!("for (uint i = 0, end = {limit} % 4; i < end; i++) {{ c ^= i; {body} }}")
            }
        }
    }
}

#[test]
fn random_control_flow() {
    let seeds = std::env::var("OXALIS_TEST_SEEDS").map_or(16, |text| text.parse().unwrap());
    for seed in 0..seeds {
        let mut generator = Generator { state: seed as u64, labels: 0 };
        let body = generator.block(3, &["return".into()]) + &generator.block(3, &["return".into()]);
        let kernel = Kernel::new(
            "",
            &format!("uint a = 1, b = n, c = 2; out[id] = 1; {body} out[id] = a + b * 7 + c * 31;"),
        );
        for (shape, launch, specialise) in [CASES[2 + seed % 2], CASES[4 + seed % 4]] {
            kernel.check(shape, launch, specialise);
        }
    }
}
