//! A marked loop whose instructions all have a form for vectors.

use std::collections::{HashMap, HashSet};

use einkorn_primitives::cpu_marker;

use super::locals::{self, Local};
use super::reductions;
use super::remarks::{Obstacle, call_of, require};
use crate::analysis::nest::{Loop, Nest};
use crate::analysis::provenance::users;
use crate::ir::symbols::is_marker;
use crate::llvm::{Block, Instruction, Opcode, Predicate, Value};

/// The intrinsics that work lane by lane. Their names are completed by the type of the result.
const ELEMENTWISE: &str = "fma fmuladd sqrt fabs copysign floor ceil trunc rint nearbyint round roundeven minnum maxnum minimum \
    maximum minimumnum maximumnum umin umax smin smax abs uadd.sat sadd.sat usub.sat ssub.sat ctpop ctlz cttz bswap bitreverse fshl fshr";
/// The functions of the maths library, which each lane calls for itself. LLVM knows some of them as intrinsics.
const LIBRARY: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p \
    pow cbrt hypot erf erfc tgamma";

/// What a call in a loop is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// A marker, which returns its argument.
    Marker,
    /// The remainder of the counter by this power of two, which numbers a reduction's [running results](super::reductions).
    Way(u64),
    /// A hint that a body can do without.
    Hint,
    /// The start or the end of a local variable's life.
    Lifetime,
    Elementwise(&'static str),
    Library,
    /// A saturating conversion to an integer, and whether that is signed.
    Conversion(bool),
    /// A three-way comparison, or a power with a constant exponent. Its name also has the type of its last argument.
    Mixed(&'static str),
}

impl Call {
    pub fn of(call: Instruction<'_>) -> Option<Self> {
        if is_marker(call, cpu_marker!(independent)) {
            return Some(Self::Marker);
        }
        if is_marker(call, cpu_marker!(way)) {
            return Some(Self::Way(call.operand(2).as_integer()?.try_into().ok()?));
        }
        let callee = call.called_function().filter(|callee| call.is_plain_call() && !callee.is_defined())?;
        let name = callee.name();
        let Some(name) = name.strip_prefix("llvm.") else {
            let is_known =
                LIBRARY.split(' ').any(|each| name == each || name.strip_suffix('f') == Some(each));
            let takes_floats =
                || call.arguments().iter().chain([&*call]).all(|each| each.ty().float_bits().is_some());
            return (is_known && takes_floats()).then_some(Self::Library);
        };
        let family = name.rsplit_once('.').map_or(name, |(family, _)| family);
        let find = |list: &'static str| list.split(' ').find(|&each| each == family);
        match name.split('.').next()? {
            "assume" => Some(Self::Hint),
            _ if name == "experimental.noalias.scope.decl" => Some(Self::Hint),
            "lifetime" => Some(Self::Lifetime),
            "fptoui" => Some(Self::Conversion(false)),
            "fptosi" => Some(Self::Conversion(true)),
            "ucmp" => Some(Self::Mixed("ucmp")),
            "scmp" => Some(Self::Mixed("scmp")),
            "powi" => Some(call.operand(1).as_integer().map_or(Self::Library, |_| Self::Mixed("powi"))),
            _ => find(ELEMENTWISE).map(Self::Elementwise).or(find(LIBRARY).map(|_| Self::Library)),
        }
    }
}

pub struct Body<'a, 'm> {
    pub whole: &'a Loop<'m>,
    /// The loops within it.
    pub inner: Vec<&'a Loop<'m>>,
    /// In the [order](Nest::order) of the nest.
    pub blocks: Vec<Block<'m>>,
    /// The counter runs from `start` up to `end`. The loop's other exits lead only to panics.
    pub start: Value<'m>,
    pub end: Value<'m>,
    /// The array of each pointer into an iteration's local arrays.
    pub locals: HashMap<Value<'m>, Local<'m>>,
    /// The number of running results, if the loop is a reduction.
    pub ways: Option<u64>,
    /// The blocks that may follow a store to a view in their iteration.
    after_store: HashSet<Block<'m>>,
}

impl<'a, 'm> Body<'a, 'm> {
    pub fn new(nest: &'a Nest<'m>, whole: &'a Loop<'m>) -> Result<Self, Obstacle> {
        const UNCOUNTED: &str = "its iterations pass values to each other";
        let (test, counter, end) = whole.counter().ok_or(UNCOUNTED)?;
        let &[if_true, if_false] = &whole.latch.successors()[..] else { return Err(UNCOUNTED.into()) };
        let (exit, goes_on) = match if_true == whole.header {
            true => (if_false, test.predicate()),
            false => (if_true, test.predicate().map(Predicate::negated)),
        };
        let is_counted = whole.step(counter) == Some(1)
            && test.operand(0) != *counter
            && counter.ty().integer_bits() == Some(64)
            && matches!(goes_on, Some(Predicate::Unequal | Predicate::Below))
            && users(*counter).any(|user| is_marker(user, cpu_marker!(independent)))
            && whole.header.phis().into_iter().all(|phi| whole.step(phi).is_some())
            && exit.phis().into_iter().all(|phi| !whole.defines(phi.incoming(whole.latch)));
        require(is_counted, UNCOUNTED)?;

        let blocks = Vec::from_iter(nest.order.iter().copied().filter(|block| whole.blocks.contains(block)));
        let inner = nest
            .loops
            .iter()
            .filter(|each| each.header != whole.header && whole.blocks.contains(&each.header));
        let is_open = |block| whole.blocks.contains(&block) && block != whole.header;
        let failing = failing_blocks(whole).ok_or("an iteration can end the loop")?;
        let locals = locals::find(whole, &failing)?;
        let storing =
            blocks.iter().filter(|block| block.body().iter().any(|&each| is_shared_store(&locals, each)));
        let mut after_store = HashSet::new();
        for next in storing.flat_map(|block| block.successors()) {
            let new = next.reach(|block| is_open(block) && !after_store.contains(&block));
            after_store.extend(new);
        }
        let body = Self {
            whole,
            inner: inner.collect(),
            blocks,
            start: counter.incoming(whole.preheader),
            end,
            locals,
            ways: reductions::ways(whole),
            after_store,
        };
        let mut all = body.blocks.iter().flat_map(|block| block.instructions());
        match all.find(|&each| !body.allows(each)) {
            None => Ok(body),
            Some(each) => Err(match call_of(each) {
                Some(obstacle) => obstacle,
                None if each.atomic().is_some() => "it uses atomics".into(),
                None if each.may_regroup() => "LLVM vectorises its regrouped arithmetic".into(),
                None => "one of its operations has no form for vectors".into(),
            }),
        }
    }

    /// The successors of a block within one iteration.
    pub fn successors(&self, block: Block<'m>) -> Vec<Block<'m>> {
        let mut all = block.successors();
        all.retain(|&next| self.whole.blocks.contains(&next) && next != self.whole.header);
        all
    }

    /// The loops within the body that contain a block.
    pub fn depth(&self, block: Block<'m>) -> usize {
        self.inner.iter().filter(|each| each.blocks.contains(&block)).count()
    }

    /// Whether an iteration has stored nothing when it reaches an instruction, so that it can still start again.
    pub fn can_restart(&self, at: Instruction<'m>) -> bool {
        let mut before = at.block().instructions().into_iter().take_while(|&each| each != at);
        !self.after_store.contains(&at.block()) && !before.any(|each| self.is_shared_store(each))
    }

    pub fn is_shared_store(&self, each: Instruction<'m>) -> bool {
        is_shared_store(&self.locals, each)
    }

    /// The local array that a load or a store accesses.
    pub fn local(&self, access: Instruction<'m>) -> Option<Local<'m>> {
        self.locals.get(&access.pointer()?).copied()
    }

    fn allows(&self, each: Instruction<'m>) -> bool {
        match each.opcode() {
            Opcode::Phi | Opcode::Branch => true,
            // A vector of flags is packed into bits.
            Opcode::Load | Opcode::Store if each.accessed_type().integer_bits() == Some(1) => false,
            Opcode::Load | Opcode::Store => each.is_plain_access(),
            Opcode::Call if Call::of(each) == Some(Call::Marker) => {
                self.whole.header.phis().iter().any(|phi| **phi == each.operand(0))
            }
            Opcode::Call if let Some(Call::Way(_)) = Call::of(each) => {
                reductions::counts_from_zero(self.whole, each)
            }
            Opcode::Call => Call::of(each).is_some(),
            // LLVM vectorises a sum that may be regrouped, and the code generator might fuse the two bodies differently.
            _ => each.is_elementwise() && !each.may_regroup() && !each.may_fuse(),
        }
    }
}

fn is_shared_store<'m>(locals: &HashMap<Value<'m>, Local<'m>>, each: Instruction<'m>) -> bool {
    each.opcode() == Opcode::Store && !locals.contains_key(&each.operand(1))
}

/// The blocks behind a loop's checks. Returns `None` if one of them does not end in a panic.
fn failing_blocks<'m>(whole: &Loop<'m>) -> Option<HashSet<Block<'m>>> {
    let mut seen = HashSet::new();
    for next in
        whole.blocks.iter().filter(|&&block| block != whole.latch).flat_map(|block| block.successors())
    {
        if !whole.blocks.contains(&next) {
            let new = next.reach(|block| !seen.contains(&block));
            seen.extend(new);
        }
    }
    let goes_on = seen.contains(&whole.header)
        || seen.iter().any(|block| block.terminator().opcode() == Opcode::Return);
    (!goes_on).then_some(seen)
}
