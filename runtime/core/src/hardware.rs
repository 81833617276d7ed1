//! Facts about the machine, read once when they are first asked for.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

/// The processor and memory behind the device.
#[derive(Clone, Debug)]
pub struct Hardware {
    /// The processor's model name.
    pub name: String,
    /// The processor's maker.
    pub vendor: String,
    /// The maker's PCI identifier, or zero.
    pub vendor_id: u32,
    /// The clock frequency in MHz, or zero if the system does not tell.
    pub clock_mhz: u32,
    /// The size of a cache line in bytes.
    pub cache_line: u32,
    /// The size of the largest cache.
    pub cache_bytes: u64,
    /// The physical memory, or the limit of the process's control group if that is less.
    pub memory_bytes: u64,
    /// The size limit of one memory object.
    pub max_allocation: u64,
}

const VENDORS: [(&str, &str, u32); 2] = [("AuthenticAMD", "AMD", 0x1022), ("GenuineIntel", "Intel", 0x8086)];

impl Hardware {
    pub(crate) fn get() -> &'static Self {
        static HARDWARE: OnceLock<Hardware> = OnceLock::new();
        HARDWARE.get_or_init(Self::detect)
    }

    fn detect() -> Self {
        let processor = first_processor();
        let field = |name: &str| {
            let mut fields = processor.iter().filter_map(|line| line.split_once(':'));
            fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        let known = VENDORS.iter().find(|(id, ..)| Some(*id) == field("vendor_id"));
        let (_, vendor, vendor_id) = known.unwrap_or(&("", "Unknown", 0));
        Self {
            name: field("model name").unwrap_or("CPU").into(),
            vendor: (*vendor).into(),
            vendor_id: *vendor_id,
            clock_mhz: field("cpu MHz").and_then(|mhz| mhz.parse::<f32>().ok()).unwrap_or(0.0) as u32,
            cache_line: field("cache_alignment").and_then(|bytes| bytes.parse().ok()).unwrap_or(64),
            cache_bytes: (0..).map_while(cache_bytes).max().unwrap_or(1 << 20),
            memory_bytes: memory_bytes(),
            max_allocation: max_allocation(),
        }
    }
}

/// The first processor's lines of `/proc/cpuinfo`; reading them all is slow on a large machine.
fn first_processor() -> Vec<String> {
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

fn cache_bytes(index: usize) -> Option<u64> {
    let size =
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size")).ok()?;
    Some(size.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10)
}

fn memory_bytes() -> u64 {
    static BYTES: OnceLock<u64> = OnceLock::new();
    *BYTES.get_or_init(|| {
        // SAFETY: `sysconf` only reads system settings.
        let physical =
            unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        physical.min(crate::cgroup::memory_limit().unwrap_or(u64::MAX))
    })
}

/// A quarter of the memory, rounded up to a power of two.
pub(crate) fn max_allocation() -> u64 {
    (memory_bytes() / 4).next_power_of_two()
}
