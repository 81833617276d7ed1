//! Entry points: which functions are kernels, and what the host can ask about them.

use oxalis_builtins::ImageKind;
use oxalis_ir::abi::SUB_GROUP_SIZE;
use oxalis_ir::{ArgKind, FuncId, KernelArg, KernelSignature, Linkage, Space};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::FunctionParameterAttribute::{ByVal, NoAlias, NoWrite, Zext};
use spirv::{Decoration, ExecutionMode, ExecutionModel, Op};

use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};
use crate::functions::Source;
use crate::types::{Kind, Type};
use crate::unit::Unit;
use crate::{library, limits};

#[derive(Default)]
pub struct Entries<'m> {
    /// Each with its cursor at the function.
    points: Vec<Instruction<'m>>,
    /// By function, each with its cursor at the mode.
    modes: FxHashMap<Id, Vec<Instruction<'m>>>,
    /// The source's spelling of arguments, which LLVM can leave in strings such as `kernel_arg_type.NAME.a,b,`.
    spellings: FxHashMap<String, String>,
    kernels: Vec<(FuncId, String, KernelSignature)>,
}

impl<'m> Entries<'m> {
    pub fn read(&mut self, mut inst: Instruction<'m>) -> Result<()> {
        if inst.op == Op::EntryPoint {
            let model = inst.named(ExecutionModel::from_u32)?;
            require!(model == ExecutionModel::Kernel, "the execution model {model:?} is not supported");
            self.points.push(inst);
        } else {
            self.modes.entry(inst.word()?).or_default().push(inst);
        }
        Ok(())
    }

    /// Takes the text of an `OpString`.
    pub fn note(&mut self, text: String) {
        if let Some((key, list)) = text.rsplit_once('.').filter(|_| text.starts_with("kernel_arg_type")) {
            self.spellings.insert(key.to_owned(), list.to_owned());
        }
    }

    /// One item for each argument, if the module has them. Commas within a template's brackets spoil the count.
    fn spelled(&self, key: &str, count: usize) -> Option<Vec<&str>> {
        let items: Vec<_> = self.spellings.get(key)?.split_terminator(',').collect();
        (items.len() == count).then_some(items)
    }
}

impl Unit<'_> {
    /// Asks for the function of each kernel.
    pub fn request_roots(&mut self) -> Result<()> {
        let mut names = FxHashSet::default();
        std::mem::take(&mut self.entries.points).into_iter().try_for_each(|point| {
            point.blame(|mut point| {
                let (id, name) = (point.word()?, point.string()?);
                require!(
                    !name.is_empty() && names.insert(name.clone()),
                    "each kernel needs a name of its own"
                );
                self.request_kernel(id, name)
            })
        })
    }

    fn request_kernel(&mut self, id: Id, name: String) -> Result<()> {
        let source = self.source(id)?;
        require!(
            source.result == Type::VOID && !source.body.is_empty(),
            "a kernel needs a body and no result"
        );
        // LLVM lists the blocks that kernels enqueue, but the host cannot launch them.
        if let Some((_, Type { kind: Kind::Pointer(Space::Generic, _), .. })) = source.parameters.first() {
            return Ok(());
        }
        let mut signature = KernelSignature::default();
        for &(parameter, ty) in source.parameters.iter() {
            let argument = self.argument(parameter, ty)?;
            self.charge(1 + (argument.name.len() + argument.type_name.len()) / 16)?;
            signature.args.push(argument);
        }
        self.respell(&name, &mut signature.args);
        for mode in self.entries.modes.get(&id).cloned().unwrap_or_default() {
            self.charge(1)?;
            mode.blame(|mode| self.apply_mode(mode, &mut signature))?;
        }
        let wrapped = source.forwards_to().filter(|&callee| self.can_replace(callee, &source));
        let function = self.request(wrapped.unwrap_or(id))?;
        self.entries.kernels.push((function, name, signature));
        Ok(())
    }

    /// Whether a function takes its parameters just as the kernel that wraps it does.
    fn can_replace(&self, callee: Id, kernel: &Source<'_>) -> bool {
        let passing = |&(id, ty): &(Id, Type)| (ty, self.annotations.has_attribute(id, ByVal));
        self.source(callee).is_ok_and(|callee| {
            let takes_alike = callee.parameters.iter().map(passing).eq(kernel.parameters.iter().map(passing));
            takes_alike && callee.result == Type::VOID && !callee.body.is_empty()
        })
    }

    /// Once all bodies exist, makes each kernel a function with its own name and signature.
    pub fn separate_kernels(&mut self) -> Result<()> {
        let kernels = std::mem::take(&mut self.entries.kernels);
        let names: FxHashSet<_> = kernels.iter().map(|(_, name, _)| name.as_str()).collect();
        for function in self.module.functions.values_mut() {
            if function.linkage == Linkage::Exported && names.contains(function.name.as_str()) {
                function.linkage = Linkage::Internal;
            }
        }
        for (mut id, name, signature) in kernels {
            let function = &self.module.functions[id];
            if function.linkage != Linkage::Internal {
                let copy = function.clone();
                self.charge(copy.values.len() + copy.blocks.len())?;
                id = self.module.functions.push(copy);
            }
            let function = &mut self.module.functions[id];
            (function.name, function.linkage, function.kernel) = (name, Linkage::Exported, Some(signature));
        }
        Ok(())
    }

    fn argument(&self, id: Id, ty: Type) -> Result<KernelArg> {
        let has = |attribute| self.annotations.has_attribute(id, attribute);
        let (space, pointee) = self.pointee(ty).ok().unzip();
        let passed = pointee.filter(|_| has(ByVal)).unwrap_or(ty);
        let kind = match (ty.kind, space) {
            _ if has(ByVal) && space == Some(Space::Private)
                || matches!(ty.kind, Kind::Struct(_) | Kind::Array(..)) =>
            {
                ArgKind::Aggregate { size: passed.size, align: self.alignment(id, passed)? }
            }
            (_, Some(Space::Global)) => ArgKind::Global,
            (_, Some(Space::Constant)) => ArgKind::Constant,
            (_, Some(Space::Local)) => ArgKind::Local,
            (Kind::Number(..), _) if !ty.is_bool() => ArgKind::Value { size: ty.size },
            (Kind::Image(_, access), _) => ArgKind::Image(access),
            (Kind::Pipe(access), _) => ArgKind::Pipe(access),
            (Kind::Sampler, _) => ArgKind::Sampler,
            (Kind::Queue, _) => ArgKind::Queue,
            _ => fail!("the parameter %{id} has a type that a kernel cannot take"),
        };
        let is_pointer = matches!(kind, ArgKind::Global | ArgKind::Constant | ArgKind::Local);
        Ok(KernelArg {
            name: self.annotations.name(id).unwrap_or_default().to_owned(),
            type_name: self.type_name(passed, has(Zext)),
            kind,
            is_const: is_pointer && has(NoWrite) || kind == ArgKind::Constant,
            is_restrict: is_pointer && (has(NoAlias) || self.annotations.has(id, Decoration::Restrict)),
            is_volatile: is_pointer && self.annotations.has(id, Decoration::Volatile),
        })
    }

    fn respell(&self, kernel: &str, args: &mut [KernelArg]) {
        let count = args.len();
        let spelled = |what| self.entries.spelled(&format!("{what}.{kernel}"), count).unwrap_or_default();
        for (arg, type_name) in args.iter_mut().zip(spelled("kernel_arg_type")) {
            arg.type_name = type_name.to_owned();
        }
        for (arg, qualifiers) in args.iter_mut().zip(spelled("kernel_arg_type_qual")) {
            arg.is_const = qualifiers.contains("const") || arg.kind == ArgKind::Constant;
        }
    }

    /// As OpenCL C would spell it. SPIR-V's integers have no sign, so they are signed unless an attribute says not.
    fn type_name(&self, mut ty: Type, is_unsigned: bool) -> String {
        let mut stars = String::new();
        // Pointers may form a cycle.
        for _ in 0..limits::NESTING {
            match ty.kind {
                Kind::Pointer(..) => {
                    stars.push('*');
                    ty = self.pointee(ty).map_or(Type::VOID, |(_, pointee)| pointee);
                }
                Kind::Array(element, _) => ty = self.ty(element).unwrap_or(Type::VOID),
                _ => break,
            }
        }
        let name = match ty.kind {
            Kind::Number(..) => return library::spell(ty, !is_unsigned) + &stars,
            Kind::Struct(id) => {
                return self.annotations.name(id).unwrap_or("struct").replacen('.', " ", 1) + &stars;
            }
            Kind::Image(ImageKind::Image1d, _) => "image1d_t",
            Kind::Image(ImageKind::Image1dArray, _) => "image1d_array_t",
            Kind::Image(ImageKind::Image1dBuffer, _) => "image1d_buffer_t",
            Kind::Image(ImageKind::Image2d, _) => "image2d_t",
            Kind::Image(ImageKind::Image2dArray, _) => "image2d_array_t",
            Kind::Image(ImageKind::Image2dDepth, _) => "image2d_depth_t",
            Kind::Image(ImageKind::Image2dArrayDepth, _) => "image2d_array_depth_t",
            Kind::Image(ImageKind::Image3d, _) => "image3d_t",
            Kind::Sampler => "sampler_t",
            Kind::Queue => "queue_t",
            _ => "void",
        };
        format!("{name}{stars}")
    }

    fn apply_mode(&self, mut inst: Instruction<'_>, signature: &mut KernelSignature) -> Result<()> {
        use ExecutionMode::*;
        let mode = inst.named(ExecutionMode::from_u32)?;
        match mode {
            LocalSize | LocalSizeId => {
                let size = |word: u32| match mode {
                    LocalSize => Ok(word as usize),
                    _ => self.integer(word).map(|size| size as usize),
                };
                let [x, y, z] = inst.words()?.map(size);
                let sizes = [x?, y?, z?];
                let fits = sizes.iter().all(|size| (1..=u32::MAX as usize).contains(size));
                require!(fits, "a work-group size must be positive and fit 32 bits");
                signature.required_local_size = Some(sizes);
            }
            SubgroupSize => {
                require!(
                    inst.word()? == SUB_GROUP_SIZE.into(),
                    "sub-groups have {SUB_GROUP_SIZE} work-items"
                );
            }
            SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId => {
                let word = inst.word()?;
                let count =
                    if mode == SubgroupsPerWorkgroup { word as usize } else { self.integer(word)? as usize };
                require!(count > 0, "a work-group must have a sub-group");
                signature.required_sub_groups = Some(count);
            }
            // The hints go unused, and nothing is contracted anyway.
            LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => {}
            _ => fail!("the execution mode {mode:?} is not supported"),
        }
        Ok(())
    }
}
