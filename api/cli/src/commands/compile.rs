//! `oxalis compile`: the compiler without a host program.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use oxalis_core::compiler::{BuildError, Compiler, Config, Kernel, Listing, NdRange};
use oxalis_core::{Device, Settings};

#[derive(Args)]
pub struct Options {
    /// An OpenCL C file
    file: PathBuf,
    /// What to print for each kernel
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT")]
    emit: Vec<Emit>,
    /// Print only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The launch to generate code for: its global size
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1024,1024", value_parser = Sizes::parse)]
    global: Sizes,
    /// Its work-group size [default: the compiler's choice]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = Sizes::parse)]
    local: Option<Sizes>,
    /// Build options, as for clBuildProgram
    #[arg(last = true, value_name = "BUILD OPTIONS")]
    build_options: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The optimised IR of one work-item
    Ir,
    /// The IR of whole work-groups, after vectorising
    LoweredIr,
    /// The machine code
    Asm,
    /// Why the kernel was or was not vectorised
    Remarks,
}

#[derive(Clone, Copy)]
struct Sizes {
    dimensions: u32,
    sizes: [usize; 3],
}

impl Sizes {
    fn parse(text: &str) -> Result<Self> {
        let given = text.split(',').map(str::parse).collect::<Result<Vec<NonZeroUsize>, _>>()?;
        ensure!(given.len() <= 3, "there are at most three dimensions");
        let sizes = std::array::from_fn(|index| given.get(index).map_or(1, |size| size.get()));
        sizes.into_iter().try_fold(1, usize::checked_mul).context("there are too many work-items")?;
        Ok(Self { dimensions: given.len() as u32, sizes })
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Err(error) = compile(options) else { return Ok(ExitCode::SUCCESS) };
    // A build log already says where and what.
    eprintln!("{}", error.downcast::<BuildError>()?.log.trim_end());
    Ok(ExitCode::FAILURE)
}

fn compile(options: &Options) -> Result<()> {
    let file = &options.file;
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let folder = file
        .parent()
        .filter(|folder| *folder != Path::new(""))
        .map(|folder| format!("-I{}", folder.display()));
    let words: Vec<String> =
        options.build_options.iter().chain(&folder).map(|word| option_word(word)).collect();
    let marker = format!("#line 1 {}\n", quoted(&file.to_string_lossy()));
    let source = [marker.as_bytes(), text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)].concat();

    let compiler = Compiler::new(Config { cache: None, ..Settings::get().compiler.clone() });
    let built = compiler.build(&source, &words.join(" "))?;
    eprint!("{}", built.log);
    let mut kernels = built.binary.kernels().to_vec();
    if let Some(name) = &options.kernel {
        kernels.retain(|kernel| kernel.info().name == *name);
        ensure!(!kernels.is_empty(), "{} has no kernel called {name}", file.display());
    }
    for kernel in kernels {
        let listing =
            kernel.listing(&range_for(&kernel, options)?, Device::root().compute_units() as usize)?;
        println!("kernel {}", kernel.info().name);
        options.emit.iter().for_each(|&emit| println!("{}\n", section(&listing, emit).trim_end()));
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

/// Keeps one of the shell's words as one word of the option string.
fn option_word(word: &str) -> String {
    if word.contains([' ', '\t', '"', '\'', '\\']) { quoted(word) } else { word.into() }
}

fn range_for(kernel: &Kernel, options: &Options) -> Result<NdRange> {
    let info = kernel.info();
    let local = info.signature.required_local_size.or(options.local.map(|local| local.sizes));
    let group = local.unwrap_or([1; 3]);
    let limit = info.max_work_group_size;
    ensure!(
        group.iter().product::<usize>() <= limit,
        "a work-group of {} has at most {limit} work-items",
        info.name
    );
    let mut global = options.global.sizes;
    for (size, group) in global.iter_mut().zip(group) {
        *size = (*size - *size % group).max(group);
    }
    let used = global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1);
    Ok(NdRange { dimensions: options.global.dimensions.max(used), offset: [0; 3], global, local })
}

fn section(listing: &Listing, emit: Emit) -> String {
    match emit {
        Emit::Ir => listing.ir.clone(),
        Emit::LoweredIr => listing.lowered_ir.clone(),
        Emit::Asm => listing.assembly.clone(),
        Emit::Remarks => listing.remarks.iter().map(|remark| format!("  {remark}\n")).collect(),
    }
}
