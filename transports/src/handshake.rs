//! The job's secret, and how two ends prove that they know it without showing it.
//!
//! ```text
//! caller                                   answerer
//!   magic, version, claim, nonce    ->
//!                                   <-     nonce, proof("answerer", all before)
//!   proof("caller", all before)     ->
//! ```
//!
//! Every message has a fixed length, so a stranger costs no more memory than that. The logic does
//! no I/O; [`call`] and [`answer`] run it on a blocking stream.

use std::fmt;
use std::io::{self, Read, Write};

use bytemuck::{Pod, Zeroable};
use rcoll_core::frame::WIRE_VERSION;

const MAGIC: [u8; 4] = *b"rcol";

/// What only the members of a job know.
#[derive(Clone)]
pub struct Secret([u8; 32]);

impl Secret {
    /// The secret that a token, such as `RCOLL_TOKEN`, stands for.
    pub fn from_token(token: &str) -> Secret {
        Secret(blake3::derive_key("rcoll 2027-01-02 job token", token.as_bytes()))
    }

    /// A token that nobody can guess.
    pub fn fresh_token() -> io::Result<String> {
        Ok(blake3::Hash::from_bytes(random()?).to_hex().to_string())
    }

    /// An independent secret for one `purpose`. Knowing it tells nothing about this one.
    pub fn derive(&self, purpose: &[u8]) -> Secret {
        Secret(self.sign(&[b"derive", purpose]))
    }

    /// An authentication code for a list of byte strings.
    pub fn sign(&self, parts: &[&[u8]]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        hasher.finalize().into()
    }

    /// Whether `code` is what [`Secret::sign`] gives, compared in constant time.
    pub fn verify(&self, parts: &[&[u8]], code: &[u8; 32]) -> bool {
        blake3::Hash::from_bytes(self.sign(parts)) == *code
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Bytes from the system's random source.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// What the caller says about a connection. The proofs cover it, and the answerer must check it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Claim {
    /// What the connection is for, in the numbering of the listener that is called.
    pub purpose: u32,
    /// The caller's rank.
    pub from: u32,
    /// The rank that the caller means to reach.
    pub to: u32,
}

/// The first message, from the caller.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hello {
    magic: [u8; 4],
    version: u32,
    claim: Claim,
    nonce: [u8; 16],
}

/// The second message, from the answerer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Challenge {
    magic: [u8; 4],
    version: u32,
    nonce: [u8; 16],
    proof: [u8; 32],
}

/// The third message, from the caller.
pub type Proof = [u8; 32];

impl Hello {
    /// Opens a handshake.
    pub fn new(claim: Claim) -> io::Result<Hello> {
        Ok(Hello { magic: MAGIC, version: WIRE_VERSION, claim, nonce: random()? })
    }

    /// The answerer's reply. A caller with another version gets one too, so that it can say so.
    pub fn challenge(&self, secret: &Secret) -> io::Result<Challenge> {
        check_magic(self.magic)?;
        let nonce = random()?;
        let proof = secret.sign(&[b"answerer", bytemuck::bytes_of(self), &nonce]);
        Ok(Challenge { magic: MAGIC, version: WIRE_VERSION, nonce, proof })
    }

    /// Checks the answerer, and gives the caller's last message.
    pub fn prove(&self, challenge: &Challenge, secret: &Secret) -> io::Result<Proof> {
        check_magic(challenge.magic)?;
        check_version(challenge.version)?;
        let hello = bytemuck::bytes_of(self);
        check_proof(secret.verify(&[b"answerer", hello, &challenge.nonce], &challenge.proof))?;
        Ok(secret.sign(&[b"caller", hello, &challenge.nonce]))
    }

    /// Checks the caller, and gives what it claimed.
    pub fn accept(
        &self,
        challenge: &Challenge,
        proof: &Proof,
        secret: &Secret,
    ) -> io::Result<Claim> {
        check_version(self.version)?;
        check_proof(
            secret.verify(&[b"caller", bytemuck::bytes_of(self), &challenge.nonce], proof),
        )?;
        Ok(self.claim)
    }
}

/// Runs the caller's side on a blocking stream.
pub fn call(stream: &mut (impl Read + Write), claim: Claim, secret: &Secret) -> io::Result<()> {
    let hello = Hello::new(claim)?;
    write(stream, &hello)?;
    let proof = hello.prove(&read(stream)?, secret)?;
    write(stream, &proof)
}

/// Runs the answerer's side on a blocking stream.
pub fn answer(stream: &mut (impl Read + Write), secret: &Secret) -> io::Result<Claim> {
    let hello: Hello = read(stream)?;
    let challenge = hello.challenge(secret)?;
    write(stream, &challenge)?;
    hello.accept(&challenge, &read(stream)?, secret)
}

pub(crate) fn write(stream: &mut impl Write, message: &impl Pod) -> io::Result<()> {
    stream.write_all(bytemuck::bytes_of(message))?;
    stream.flush()
}

fn read<T: Pod>(stream: &mut impl Read) -> io::Result<T> {
    let mut message = T::zeroed();
    stream.read_exact(bytemuck::bytes_of_mut(&mut message))?;
    Ok(message)
}

fn check_magic(magic: [u8; 4]) -> io::Result<()> {
    match magic {
        MAGIC => Ok(()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "the other end is not rcoll")),
    }
}

fn check_version(version: u32) -> io::Result<()> {
    match version {
        WIRE_VERSION => Ok(()),
        _ => Err(io::Error::new(
            io::ErrorKind::Unsupported,
            format!("the other end speaks wire version {version}, and this one {WIRE_VERSION}"),
        )),
    }
}

fn check_proof(right: bool) -> io::Result<()> {
    match right {
        true => Ok(()),
        false => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the other end has a different secret: is RCOLL_TOKEN the same on all ranks?",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLAIM: Claim = Claim { purpose: 1, from: 2, to: 3 };

    #[test]
    fn both_ends_need_the_secret() {
        let (right, wrong) = (Secret::from_token("right"), Secret::from_token("wrong"));
        let hello = Hello::new(CLAIM).unwrap();
        let challenge = hello.challenge(&right).unwrap();
        let proof = hello.prove(&challenge, &right).unwrap();
        assert_eq!(hello.accept(&challenge, &proof, &right).unwrap(), CLAIM);
        assert!(hello.prove(&challenge, &wrong).is_err());
        assert!(hello.accept(&challenge, &proof, &wrong).is_err());
    }

    #[test]
    fn proofs_cannot_be_replayed_reflected_or_moved_to_another_claim() {
        let secret = Secret::from_token("token");
        let hello = Hello::new(CLAIM).unwrap();
        let challenge = hello.challenge(&secret).unwrap();
        let proof = hello.prove(&challenge, &secret).unwrap();
        assert!(hello.accept(&hello.challenge(&secret).unwrap(), &proof, &secret).is_err());
        assert!(hello.accept(&challenge, &challenge.proof, &secret).is_err());
        let forged = Hello { claim: Claim { from: 9, ..CLAIM }, ..hello };
        assert!(forged.accept(&challenge, &proof, &secret).is_err());
    }

    #[test]
    fn any_damage_to_any_message_fails_the_handshake() {
        use rand::{Rng, SeedableRng};
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let secret = Secret::from_token("token");
        for round in 0..6000 {
            let mut damage = |turn: usize, bytes: &mut [u8]| {
                if round % 3 == turn {
                    bytes[rng.random_range(0..bytes.len())] ^= rng.random_range(1..=255);
                }
            };
            let mut run = || {
                let sent = Hello::new(CLAIM)?;
                let mut hello = sent;
                damage(0, bytemuck::bytes_of_mut(&mut hello));
                let challenge = hello.challenge(&secret)?;
                let mut arrived = challenge;
                damage(1, bytemuck::bytes_of_mut(&mut arrived));
                let mut proof = sent.prove(&arrived, &secret)?;
                damage(2, &mut proof);
                hello.accept(&challenge, &proof, &secret)
            };
            assert!(run().is_err(), "round {round}");
        }
    }
}
