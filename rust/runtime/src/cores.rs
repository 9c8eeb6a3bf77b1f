//! This process's share of the machine's cores, which is the number of threads to use when the caller names none.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::Instant;

use crate::pool::MAX_THREADS;
use crate::process::{PerProcess, lock, positive_setting, setting};
use crate::{Result, cancel};

/// What the training framework knows about this process, and the environment does not show.
#[derive(Debug, Clone, Copy, Default)]
pub struct Role {
    pub is_dataloader_worker: bool,
    /// The ranks of its process group that run on this machine, if it has a group.
    pub local_ranks: Option<usize>,
}

pub fn default_threads(role: Role) -> Result<usize> {
    if let Some(threads) = positive_setting("STOKER_THREADS")? {
        return Ok(threads as usize);
    }
    if role.is_dataloader_worker {
        return Ok(1);
    }
    let cores = Cores::current();
    let (processes, granted) = match launched_here()? {
        Some(processes) => (processes, cores.of_launcher),
        None => match slurm_tasks_here() {
            Some(tasks) if tasks > 1 => {
                (tasks, positive_setting("SLURM_CPUS_ON_NODE")?.map(|cpus| cpus as usize))
            }
            _ => (role.local_ranks.unwrap_or(1), None),
        },
    };
    Ok(cores.share(processes, granted).min(MAX_THREADS))
}

/// The processes that torchrun or MPI started on this machine.
fn launched_here() -> Result<Option<usize>> {
    let counts = ["LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"].into_iter();
    Ok(counts
        .filter_map(|name| positive_setting(name).transpose())
        .next()
        .transpose()?
        .map(|count| count as usize))
}

/// Only `srun` sets this variable. Its kin are set for a batch script too, which runs alone.
fn slurm_tasks_here() -> Option<usize> {
    let node = setting("SLURM_NODEID").and_then(|text| text.parse().ok()).unwrap_or(0);
    tasks_on_node(&setting("SLURM_STEP_TASKS_PER_NODE")?, node)
}

/// SLURM writes "4(x2),3" for two nodes with four tasks and one with three.
fn tasks_on_node(counts: &str, mut node: usize) -> Option<usize> {
    for run in counts.split(',') {
        let (tasks, nodes) = run.trim_end_matches(')').split_once("(x").unwrap_or((run, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

#[derive(Debug, Clone, Copy)]
struct Cores {
    /// The lesser of the affinity mask and the cgroup's quota.
    usable: usize,
    /// The size of this process's affinity mask, and of its parent's.
    of_process: Option<usize>,
    of_launcher: Option<usize>,
}

impl Cores {
    /// Reading them takes as long as a small call, so it is not done for each.
    fn current() -> Self {
        static LATEST: PerProcess<Mutex<Option<(Instant, Cores)>>> = PerProcess::new();
        let mut latest = lock(LATEST.get());
        let recent = latest.filter(|(time, _)| time.elapsed() < cancel::POLL_INTERVAL);
        latest.insert(recent.unwrap_or_else(|| (Instant::now(), Self::read()))).1
    }

    fn read() -> Self {
        let usable = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        #[cfg(target_os = "linux")]
        let [of_process, of_launcher] = [None, rustix::process::getppid()]
            .map(|process| Some(rustix::thread::sched_getaffinity(process).ok()?.count() as usize));
        #[cfg(not(target_os = "linux"))]
        let [of_process, of_launcher] = [None; 2];
        Self { usable, of_process, of_launcher }
    }

    /// `granted` counts the cores of all `processes` together. A launcher that has bound each process to some of
    /// them has divided them already, but a quota is always shared by all.
    fn share(self, processes: usize, granted: Option<usize>) -> usize {
        let has_quota = self.of_process.is_some_and(|of_process| self.usable < of_process);
        let together = granted.filter(|_| !has_quota).unwrap_or(0).max(self.usable);
        (together / processes.max(1)).clamp(1, self.usable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound_to(of_process: usize) -> Cores {
        Cores { usable: of_process, of_process: Some(of_process), of_launcher: None }
    }

    #[test]
    fn cores_are_divided_once() {
        // Eight ranks on 64 cores: unbound, bound to one of two NUMA nodes, and bound to cores of their own.
        for of_process in [64, 32, 8] {
            assert_eq!(bound_to(of_process).share(8, Some(64)), 8);
        }
        assert_eq!(bound_to(4).share(8, Some(64)), 4);
        assert_eq!(bound_to(64).share(8, None), 8);
        assert_eq!(bound_to(2).share(8, None), 1);
    }

    #[test]
    fn a_quota_is_shared() {
        assert_eq!(Cores { usable: 16, ..bound_to(64) }.share(8, Some(64)), 2);
    }

    #[test]
    fn slurms_list_gives_each_nodes_tasks() {
        let tasks = [0, 1, 2, 3, 4].map(|node| tasks_on_node("4(x2),3,1", node));
        assert_eq!(tasks, [Some(4), Some(4), Some(3), Some(1), None]);
        assert_eq!(tasks_on_node("many", 0), None);
    }
}
