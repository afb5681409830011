//! Random statements. Every loop is bounded.

use crate::expression::{Scope, Type, is_float};

impl Scope {
    /// Up to `most` statements, nested `depth` deep.
    pub fn block(&mut self, most: usize, depth: u32) -> String {
        (0..self.random.usize(most / 2..=most)).map(|_| self.statement(depth) + "\n").collect()
    }

    /// Calls `make` with one more variable in scope, whose name it is given.
    fn with(&mut self, ty: Type, make: impl FnOnce(&mut Self, &str) -> String) -> String {
        let name = format!("w{}", self.variables.len());
        self.variables.push((name.clone(), ty));
        let text = make(self, &name);
        self.variables.pop();
        text
    }

    fn loop_body(&mut self, depth: u32) -> String {
        self.loops += 1;
        let body = self.block(3, depth - 1);
        self.loops -= 1;
        body
    }

    /// Changes a variable in a way that keeps a trace of what it held.
    fn assignment(&mut self) -> String {
        let (name, ty) = self.variables[self.random.usize(..6)].clone();
        let value = self.expression(ty, 2);
        match (self.random.u8(..3), is_float(ty)) {
            (0, _) => format!("{name} = {value};"),
            (_, true) => format!("{name} = {name} * 0.5 + {value};"),
            (_, false) => format!("{name} = {name}.wrapping_mul(5).wrapping_add({value});"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (element, len) = (self.element, self.len);
        match self.random.u8(if depth == 0 { 0..8 } else { 0..16 }) {
            15 if self.is_grid => format!("local[{}] = {};", self.below(5), self.expression(element, 1)),
            7 if self.is_grid && self.random.bool() => self
                .pick(&[
                    "other = local;",
                    "local = [0 as _; 5];",
                    "std::mem::swap(&mut local, &mut other);",
                    "other[i] = v0;",
                ])
                .into(),
            5 if self.is_grid && self.random.bool() => {
                let (test, place) = (self.condition(0), self.place());
                format!("if {test} {{ v0 = std::mem::replace(&mut list[{place}], v3); }}")
            }
            5 | 7 if self.is_grid => format!("list[{}] = {};", self.place(), self.expression(element, 1)),
            4 => format!("list[{}] = {};", self.place(), self.expression(element, 2)),
            5 => match self.random.u8(..4) {
                0 => format!("list.swap({}, {});", self.below(len), self.below(len)),
                1 => format!("list[{}..].reverse();", self.below(len)),
                2 => format!("list.copy_within(..{}, {});", self.below(len / 2 + 1), self.below(len / 2 + 1)),
                _ => format!("list[..{}].fill({});", self.below(len), self.pick(&["v0", "v3"])),
            },
            6 if self.loops > 0 => {
                format!("if {} {{ {} }}", self.condition(1), self.pick(&["break", "continue"]))
            }
            7 => self.pointer_walk(),
            8..=10 => {
                let [yes, no] = [3, 2].map(|most| self.block(most, depth - 1));
                format!("if {} {{\n{yes}}} else {{\n{no}}}", self.condition(1))
            }
            11 => {
                let [a, b, c] = [(); 3].map(|()| self.block(2, depth - 1));
                format!(
                    "match {} {{\n0 => {{ {a} }}\n1 | 4 => {{ {b} }}\n2 => {{}}\n_ => {{ {c} }}\n}}",
                    self.below(6)
                )
            }
            12 | 13 => {
                let (end, order) = (self.below(9), self.pick(&["", "", ".rev()", ".step_by(2)", ".skip(1)"]));
                let range = format!("({}{}{end}){order}", self.random.usize(..2), self.pick(&["..", "..="]));
                self.with("usize", |scope, name| {
                    format!("for {name} in {range} {{\n{}}}", scope.loop_body(depth))
                })
            }
            14 => {
                let test = self.condition(1);
                self.with("u32", |scope, name| {
                    format!(
                        "{{ let mut {name} = 0_u32; while {name} < 7 && {test} {{ {name} += 1;\n{}}} }}",
                        scope.loop_body(depth)
                    )
                })
            }
            15 => {
                let skipped = self.below(len);
                self.with(element, |scope, name| {
                    format!("for {name} in list.into_iter().skip({skipped}) {{\n{}}}", scope.loop_body(depth))
                })
            }
            _ => self.assignment(),
        }
    }

    /// Two pointers step by a flag and by its negation, as in a merge. Between them they take `len - 1` steps.
    fn pointer_walk(&mut self) -> String {
        let (element, last) = (self.element, self.len - 1);
        let (start, step) = self.pick(&[(0, "add"), (last, "sub")]);
        self.with(element, |scope, name| {
            // They walk a copy, since the test may read the list.
            let (test, variable) = (scope.condition(0), scope.pick(&["v0", "v3"]));
            format!(
                "unsafe {{ let mut copy = list; let mut left = copy.as_mut_ptr().add({start}); let mut right = left;
                 for _ in 0..{last} {{ let {name} = *left; let flag = {test};
                 *left = *right; *right = {variable}; {variable} = {name};
                 left = left.{step}(flag as usize); right = right.{step}(!flag as usize); }} list = copy; }}"
            )
        })
    }
}
