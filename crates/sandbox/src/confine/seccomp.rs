//! The system calls that lead out of namespaces and Landlock.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::tier::{Tier, landlock_version};

/// The kernel's key store holds credentials, and io_uring opens sockets without a call that could be filtered.
const NEVER: &[libc::c_long] = &[libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];

/// System V objects and message queues, which without a namespace are the host's.
#[rustfmt::skip]
const SHARED_WITH_THE_HOST: &[libc::c_long] = &[
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv,
    libc::SYS_msgctl, libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl, libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

/// On x86-64 each call has a second number with this bit set.
const X32: libc::c_long = 0x4000_0000;
const SOCKET_TYPE_BITS: u64 = 0xf;

pub fn apply(tier: Tier, network: bool, landlock: u32) -> Result<(), Error> {
    let mut refused: BTreeMap<libc::c_long, Vec<SeccompRule>> = NEVER.iter().map(|&call| (call, Vec::new())).collect();
    let mut families = vec![libc::AF_NETLINK];
    if tier == Tier::Full || network {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    if tier == Tier::Full || landlock >= landlock_version::SOCKETS {
        families.push(libc::AF_UNIX);
    } else {
        // One end of a datagram pair can still send to any path. The kernel reads `SOCK_RAW` as a datagram.
        let of_type = |kind| SeccompRule::new(vec![argument(1, MaskedEq(SOCKET_TYPE_BITS), kind)?]);
        refused.insert(libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);
    }
    let other_family = families.into_iter().map(|family| argument(0, Ne, family)).collect::<Result<_, _>>()?;
    refused.insert(libc::SYS_socket, vec![SeccompRule::new(other_family)?]);
    if tier == Tier::Basic {
        refused.extend(SHARED_WITH_THE_HOST.iter().map(|&call| (call, Vec::new())));
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_keys().map(|call| (call | X32, Vec::new())));
    }

    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

fn argument(index: u8, test: SeccompCmpOp, value: libc::c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
}
