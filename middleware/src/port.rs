//! A federate's end of the middleware.

use std::collections::VecDeque;
use std::panic::Location;

use gridwitness_sim_core::HostId;
use gridwitness_sim_core::observe::{
    Field, FieldKind, FieldValue, Probe, Site, SiteId, SiteKind, Word,
};

use crate::{Destination, Envelope, Message};

/// What a federate is given in one step.
pub struct Mail<'a, M> {
    /// Delivered at this instant, in order.
    pub arrived: &'a [Envelope<M>],
    pub(crate) post: &'a mut dyn FnMut(&[Envelope<M, Destination>]),
}

impl<M> Mail<'_, M> {
    /// Hands `envelopes` to the network, to leave at this instant, in order.
    #[inline]
    pub fn send(&mut self, envelopes: &[Envelope<M, Destination>]) {
        if !envelopes.is_empty() {
            (self.post)(envelopes);
        }
    }
}

/// Where a federate's modules send and poll, for all of its hosts.
///
/// The call of [`Port::send`] and the return of [`Port::poll`] are sites. Both report `host`, the
/// other end (`to` or `from`), `message` and the message's fields; a poll also reports `result`.
#[derive(Debug)]
pub struct Port<M> {
    inbox: VecDeque<Envelope<M>>,
    outbox: Vec<Envelope<M, Destination>>,
    send_site: SiteId,
    poll_site: SiteId,
}

impl<M: Message> Port<M> {
    /// A port that the module called `user` sends and polls through.
    #[track_caller]
    pub fn new(user: &'static str, probe: &mut Probe) -> Self {
        let location = Location::caller();
        let mut expose = |kind, method, own: &[Field]| {
            let message = Field { name: "message", kind: FieldKind::Label(M::KINDS) };
            let fields = [own, &[message], M::FIELDS].concat();
            probe.expose(Site {
                kind,
                type_name: "Port",
                method,
                caller: Some(user),
                fields,
                location,
            })
        };
        let [host, to, from] = ["host", "to", "from"].map(Field::of::<HostId>);
        Self {
            inbox: VecDeque::new(),
            outbox: Vec::new(),
            send_site: expose(SiteKind::Call, "send", &[host, to]),
            poll_site: expose(SiteKind::Return, "poll", &[Field::of::<bool>("result"), host, from]),
        }
    }

    /// Sends `message` into the network at this instant.
    #[inline]
    pub fn send(
        &mut self,
        from: HostId,
        to: impl Into<Destination>,
        message: M,
        probe: &mut impl AsMut<Probe>,
    ) {
        let to = to.into();
        probe.as_mut().hit(self.send_site, |record| {
            let to = match to {
                Destination::Host(host) => host.word(),
                Destination::Topic(_) => Word::ABSENT,
            };
            record.put([from.word(), to, message.kind().word()]);
            message.record(record);
        });
        self.outbox.push(Envelope { from, to, message });
    }

    /// Takes the oldest message that has arrived.
    #[inline]
    pub fn poll(&mut self, probe: &mut impl AsMut<Probe>) -> Option<Envelope<M>> {
        let polled = self.inbox.pop_front();
        probe.as_mut().hit(self.poll_site, |record| match &polled {
            Some(Envelope { from, to, message }) => {
                record.put([true.word(), to.word(), from.word(), message.kind().word()]);
                message.record(record);
            }
            None => {
                record.put([false.word(), Word::ABSENT, Word::ABSENT, Word::ABSENT]);
                M::FIELDS.iter().for_each(|_| record.put([Word::ABSENT]));
            }
        });
        polled
    }

    /// For the federate, before it steps: makes `envelope` available to [`Port::poll`].
    #[inline]
    pub fn accept(&mut self, envelope: Envelope<M>) {
        self.inbox.push_back(envelope);
    }

    /// For the federate, after it steps: hands over what was sent.
    #[inline]
    pub fn flush(&mut self, mail: &mut Mail<'_, M>) {
        mail.send(&self.outbox);
        self.outbox.clear();
    }
}
