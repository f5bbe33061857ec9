//! The two hosts, and all that can happen to them.

use std::time::Duration;

use super::host::Host;

/// Something that happens at one host.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// Queues a letter for the other host.
    Send,
    /// Asks the other host for a task.
    Claim,
    /// Lets this many frames through.
    Carry(usize),
    Lose,
    Duplicate,
    Reorder,
    /// A new session, of which the other host may never learn.
    Connect {
        both_sides: bool,
    },
    /// The session breaks, unknown to the other host.
    Reset,
    FinishStore,
    /// The disk fills up after this many letters.
    FailStore(usize),
    StartCall,
    FinishCall,
    /// The node is killed after storing this many letters; a reboot also resets its clock.
    Restart {
        stored: usize,
        reboot: bool,
    },
    /// So many milliseconds pass.
    Pass(u64),
    /// They pass while this host is stopped, as by a suspend.
    Pause(u64),
}

pub(super) struct World {
    pub hosts: [Host; 2],
    /// Numbers sessions and incarnations.
    serial: u64,
    calls_made: u8,
}

impl World {
    /// The hosts' clocks are far apart.
    pub fn new() -> Self {
        let hosts = [Host::new(1, Duration::from_secs(5)), Host::new(2, Duration::from_secs(3600))];
        Self { hosts, serial: 2, calls_made: 0 }
    }

    /// Has `step` happen at the host with this index, and both links do what follows from it.
    pub fn act(&mut self, at: usize, step: Step) {
        self.serial += 1;
        let [host, other] = this_and_other(&mut self.hosts, at);
        match step {
            Step::Send => host.queue_letter(),
            Step::Claim => {
                self.calls_made += 1;
                host.call(self.calls_made);
            }
            Step::Carry(frames) => {
                for _ in 0..frames {
                    self.hosts[at].receive_next_frame();
                    self.perform_effects();
                }
            }
            Step::Lose => {
                host.incoming.pop_front();
            }
            Step::Duplicate => host.incoming.extend(host.incoming.front().cloned()),
            Step::Reorder => host.incoming.make_contiguous().reverse(),
            Step::Connect { both_sides } => {
                host.connect(self.serial);
                if both_sides {
                    other.connect(self.serial);
                }
            }
            Step::Reset => host.hang_up(),
            Step::FinishStore => host.finish_store(),
            Step::FailStore(stored) => host.fail_store(stored),
            Step::StartCall => host.start_call(other),
            Step::FinishCall => host.finish_call(),
            Step::Restart { stored, reboot } => host.restart(stored, reboot, self.serial),
            Step::Pass(millis) => self.pass(Duration::from_millis(millis), None),
            Step::Pause(millis) => self.pass(Duration::from_millis(millis), Some(at)),
        }
        self.perform_effects();
    }

    /// Gives both hosts a sound network and disk until nothing is left to do.
    pub fn heal(&mut self) {
        self.act(0, Step::Connect { both_sides: true });
        for _ in 0..200 {
            if self.hosts.iter().all(Host::is_done) {
                return;
            }
            for step in
                [Step::Carry(1000), Step::FinishStore, Step::StartCall, Step::FinishCall, Step::Pass(25)]
            {
                self.act(0, step);
                self.act(1, step);
            }
        }
        panic!("work is stuck on a sound network");
    }

    /// A link is ticked only when it has asked to be.
    fn pass(&mut self, mut time_left: Duration, paused: Option<usize>) {
        while let Some((wait, at)) = self.next_tick(paused)
            && wait <= time_left
        {
            self.advance_clocks(wait);
            time_left -= wait;
            self.hosts[at].tick();
            self.perform_effects();
        }
        self.advance_clocks(time_left);
    }

    /// How long it is until some link wants a tick, and whose that is.
    fn next_tick(&self, paused: Option<usize>) -> Option<(Duration, usize)> {
        let awake = (0..2).filter(|at| Some(*at) != paused);
        awake.filter_map(|at| Some((self.hosts[at].time_to_next_tick()?, at))).min()
    }

    fn advance_clocks(&mut self, time: Duration) {
        for host in &mut self.hosts {
            host.clock += time;
        }
    }

    fn perform_effects(&mut self) {
        for at in 0..2 {
            let [host, other] = this_and_other(&mut self.hosts, at);
            host.perform_effects(other);
        }
    }
}

fn this_and_other(hosts: &mut [Host; 2], at: usize) -> [&mut Host; 2] {
    hosts.get_disjoint_mut([at, 1 - at]).unwrap()
}
