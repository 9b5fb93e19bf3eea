//! What waves learn of one another: through barriers, and through flags with a release and an acquire.

use std::sync::Arc;

use super::clock::{Class, Clock, Times, join_times};
use super::knowledge::{Knowledge, Released};

/// What a wave knows of other workgroups.
#[derive(Clone, Default)]
pub struct News {
    /// All that the flags which it has read have told it.
    pub heard: Knowledge,
    /// What it had heard when its caches were last invalidated. Plain loads can rely on no more.
    pub fresh: Knowledge,
    /// It has heard some of it by waiting for a flag or a lock, and not just by taking a ticket.
    pub has_polled: bool,
}

impl News {
    /// The wave's caches no longer hold anything older than what it has heard.
    pub fn refresh(&mut self) {
        self.fresh.clone_from(&self.heard);
    }

    #[inline]
    fn join(&mut self, other: &Self) {
        self.heard.join(&other.heard);
        self.fresh.join(&other.fresh);
        self.has_polled |= other.has_polled;
    }
}

/// One wave's part.
#[derive(Clone, Default)]
pub struct WaveSync {
    pub index: usize,
    pub clock: Clock,
    /// How far it knows each wave of its workgroup to have come.
    pub seen: Arc<[Clock]>,
    /// The round of the workgroup's barrier that `seen` comes from, unless it has learned more since.
    pub round: Option<u64>,
    pub news: News,
    /// It has done or learned something that a flag could pass on.
    pub has_tidings: bool,
    /// How often it has signalled the workgroup's barrier.
    signals: u64,
    last_flag: Knowledge,
}

/// What the waves that signal a barrier bring to it.
#[derive(Default)]
struct Gathering {
    clocks: Vec<Clock>,
    news: News,
}

/// A wave that has ended.
struct Exit {
    wave: usize,
    signals: u64,
}

/// One workgroup's part.
#[derive(Default)]
pub struct GroupSync {
    /// No other workgroup of the process has it.
    pub number: u64,
    /// Barriers pair by count. A wave can be one round ahead of another, so rounds take turns here.
    rounds: [Gathering; 2],
    /// The last round that a wave has passed, and its clocks.
    opened: (u64, Arc<[Clock]>),
    /// All named barriers count as one that never forgets.
    named: Gathering,
    exits: Vec<(Exit, Clock, News)>,
    /// The first two different barrier instructions that paired with one another.
    pub parted: Option<[u32; 2]>,
    written_back: Vec<Times>,
    /// Some wave has made a plain store to global memory.
    pub has_stored: bool,
}

impl GroupSync {
    /// `unknown` has a zero clock for each wave.
    pub fn reset(&mut self, number: u64, unknown: &Arc<[Clock]>) {
        for gathering in self.rounds.iter_mut().chain([&mut self.named]) {
            gathering.clocks.clear();
            gathering.news = News::default();
        }
        (self.number, self.opened, self.has_stored) = (number, (0, Arc::clone(unknown)), false);
        self.parted = None;
        self.exits.clear();
        self.written_back.clear();
    }

    pub fn start(&self, index: usize, unknown: &Arc<[Clock]>) -> WaveSync {
        WaveSync { index, seen: Arc::clone(unknown), ..WaveSync::default() }
    }

    #[inline]
    pub fn signal(&mut self, wave: &mut WaveSync, is_named: bool, site: u32) {
        wave.signals += u64::from(!is_named);
        let gathering = if is_named { &mut self.named } else { &mut self.rounds[wave.signals as usize % 2] };
        gathering.clocks.resize(wave.seen.len(), Clock::default());
        if is_named {
            gathering.clocks.iter_mut().zip(&*wave.seen).for_each(|(clock, seen)| clock.join(seen));
        }
        gathering.clocks[wave.index] = Clock { passed_at: site, ..wave.clock };
        gathering.news.join(&wave.news);
    }

    /// Gives a wave that has ended in place of arriving, if this is the first to pass.
    #[inline]
    pub fn pass(&mut self, wave: &mut WaveSync, is_named: bool) -> Option<usize> {
        wave.has_tidings = true;
        if is_named || wave.signals == 0 {
            wave.round = None;
            Arc::make_mut(&mut wave.seen).iter_mut().zip(&self.named.clocks).for_each(|(seen, clock)| seen.join(clock));
            wave.news.join(&self.named.news);
            return None;
        }
        let (round, mut absent) = (wave.signals, None);
        let gathering = &mut self.rounds[round as usize % 2];
        if self.opened.0 != round {
            for (exit, clock, news) in self.exits.iter().filter(|(exit, ..)| exit.signals < round) {
                gathering.clocks[exit.wave] = *clock;
                gathering.news.join(news);
                absent = absent.or(Some(exit.wave));
            }
            if absent.is_none() && self.parted.is_none() {
                let own = gathering.clocks[wave.index].passed_at;
                self.parted =
                    gathering.clocks.iter().map(|clock| [own, clock.passed_at]).find(|[own, other]| own != other);
            }
            self.opened = (round, gathering.clocks[..].into());
        }
        (wave.seen, wave.round) = (Arc::clone(&self.opened.1), Some(round));
        wave.news.join(&gathering.news);
        absent
    }

    /// The hardware waits for all that a wave has in flight before it ends the wave.
    pub fn leave(&mut self, wave: &mut WaveSync) {
        let clock = Clock { done: wave.clock.issued, ..wave.clock };
        self.exits.push((Exit { wave: wave.index, signals: wave.signals }, clock, std::mem::take(&mut wave.news)));
    }

    /// A write-back takes the stores of the waves that this one has seen too.
    pub fn write_back(&mut self, wave: &WaveSync) {
        self.written_back.resize(wave.seen.len(), Times::default());
        for (index, (times, seen)) in self.written_back.iter_mut().zip(&*wave.seen).enumerate() {
            join_times(times, if index == wave.index { &wave.clock.issued } else { &seen.issued });
        }
    }

    /// What the write of a flag tells whoever reads it. The write is the wave's last operation of its class.
    pub fn release(&self, wave: &WaveSync, class: Class, site: u32) -> Knowledge {
        let waves = wave.seen.iter().enumerate().map(|(index, seen)| {
            let is_own = index == wave.index;
            let mut clock = if is_own { Clock { passed_at: site, ..wave.clock } } else { *seen };
            // LDS and transfers serve in order. So does one vector cache, where the wait of one wave's fence covers the others.
            let goes_before_flag =
                |known: Class| if class.is_lds() { known.is_lds() } else { known == class && !class.is_cached() };
            for known in
                Class::ALL.into_iter().filter(|&known| if is_own { goes_before_flag(known) } else { known.is_cached() })
            {
                clock.done[known as usize] = clock.issued[known as usize];
            }
            let written_back = self.written_back.get(index).copied().unwrap_or_default();
            Released { clock, written_back, flag: is_own.then_some((class, clock.issued[class as usize])) }
        });
        let mut knowledge = wave.news.heard.clone();
        knowledge.join(&Knowledge::of(self.number, waves.collect()));
        knowledge
    }

    /// A wave has read a flag.
    pub fn acquire(&self, wave: &mut WaveSync, flag: &Knowledge, polls: bool) {
        if flag.is(&wave.last_flag) {
            return;
        }
        if let Some(own) = flag.get(self.number) {
            wave.round = None;
            for (seen, released) in Arc::make_mut(&mut wave.seen).iter_mut().zip(own) {
                seen.join(&released.clock);
                if let Some((class, time)) = released.flag.filter(|(class, _)| class.is_cached()) {
                    // Within a workgroup the flag went the same way as the stores before it.
                    seen.done[class as usize] = seen.done[class as usize].max(time);
                }
            }
        }
        // gfx1250 can wait for its own transfers through a flag in LDS.
        for class in [Class::AsyncLoad, Class::Tensor].map(|class| class as usize) {
            wave.clock.done[class] = wave.clock.done[class].max(wave.seen[wave.index].done[class]);
        }
        wave.news.heard.join(flag);
        wave.news.has_polled |= polls;
        (wave.last_flag, wave.has_tidings) = (flag.clone(), true);
    }
}
