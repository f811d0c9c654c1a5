//! Mutual TLS 1.3, on rustls.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use rcoll_core::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{
    ClientConfig, ClientConnection, Connection, DigitallySignedStruct, RootCertStore, ServerConfig,
    ServerConnection, SignatureScheme,
};

use crate::sys::socket::Socket;

/// The certificates for mutual TLS.
#[derive(Clone)]
pub struct Tls {
    caller: Arc<ClientConfig>,
    answerer: Arc<ServerConfig>,
}

impl Tls {
    /// Trusts the certificates in `authority`, and presents `chain`, whose private key is `key`.
    ///
    /// Both ends of a connection need a certificate from the authority. The names in it are not
    /// checked: ranks are dialed by address, and prove who they are with the job's secret.
    pub fn from_pem(authority: &[u8], chain: &[u8], key: &[u8]) -> Result<Tls> {
        let mut roots = RootCertStore::empty();
        for certificate in certificates(authority, "authority")? {
            roots.add(certificate).map_err(unusable("authority"))?;
        }
        let roots = Arc::new(roots);
        let chain = certificates(chain, "certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(unusable("key"))?;

        let mut provider = crypto::aws_lc_rs::default_provider();
        // The fastest one, and the one that TLS 1.3 makes mandatory.
        let preferred = rustls::CipherSuite::TLS13_AES_128_GCM_SHA256;
        provider.cipher_suites.sort_by_key(|suite| suite.suite() != preferred);
        let provider = Arc::new(provider);
        let algorithms = provider.signature_verification_algorithms;
        let versions = &[&rustls::version::TLS13];

        let callers = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
        let mut answerer = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(versions)
            .map_err(unusable("version"))?
            .with_client_cert_verifier(callers.build().map_err(unusable("authority"))?)
            .with_single_cert(chain.clone(), key.clone_key())
            .map_err(unusable("key"))?;
        answerer.send_tls13_tickets = 0;

        let mut caller = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .map_err(unusable("version"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyName { roots, algorithms }))
            .with_client_auth_cert(chain, key)
            .map_err(unusable("key"))?;
        caller.resumption = Resumption::disabled();
        Ok(Tls { caller: Arc::new(caller), answerer: Arc::new(answerer) })
    }

    pub(super) fn caller(&self) -> io::Result<Box<Session>> {
        let unnamed = ServerName::from(std::net::IpAddr::from(Ipv4Addr::UNSPECIFIED));
        let connection = ClientConnection::new(self.caller.clone(), unnamed).map_err(broken)?;
        Ok(Box::new(Session(connection.into())))
    }

    pub(super) fn answerer(&self) -> io::Result<Box<Session>> {
        let connection = ServerConnection::new(self.answerer.clone()).map_err(broken)?;
        Ok(Box::new(Session(connection.into())))
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tls(..)")
    }
}

fn certificates(pem: &[u8], part: &'static str) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(unusable(part))?;
    if all.is_empty() {
        Err(unusable(part)("it holds no certificate in PEM form"))
    } else {
        Ok(all)
    }
}

fn unusable<E: Display>(part: &'static str) -> impl Fn(E) -> Error {
    move |error| Error::Argument(format!("the TLS {part} is not usable: {error}"))
}

fn broken(error: rustls::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("TLS failed: {error}"))
}

/// The TLS state of one connection.
#[derive(Debug)]
pub(super) struct Session(Connection);

impl Session {
    /// Finishes the handshake, and gives bytes that only the two ends of this session know.
    pub fn establish(&mut self, socket: &mut Socket) -> io::Result<[u8; 32]> {
        self.flush(socket)?;
        while self.0.is_handshaking() {
            if self.fill(socket)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.flush(socket)?;
        }
        self.0.export_keying_material([0; 32], b"EXPORTER-Channel-Binding", None).map_err(broken)
    }

    pub fn read(&mut self, socket: &mut Socket, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.fill(socket)?,
                // All that rcoll sends has a length, so a cut needs no TLS alert to be noticed.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                result => return result,
            };
        }
    }

    pub fn write(&mut self, socket: &mut Socket, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        self.flush(socket)?;
        self.0.writer().write_vectored(parts)
    }

    pub fn flush(&mut self, socket: &mut Socket) -> io::Result<()> {
        while self.0.wants_write() {
            self.0.write_tls(socket)?;
        }
        Ok(())
    }

    fn fill(&mut self, socket: &mut Socket) -> io::Result<usize> {
        let count = self.0.read_tls(socket)?;
        if let Err(error) = self.0.process_new_packets() {
            // The alert tells the other end why.
            let _ = self.flush(socket);
            return Err(broken(error));
        }
        Ok(count)
    }
}

/// Accepts any certificate that the authority has signed, whatever names it holds.
#[derive(Debug)]
struct AnyName {
    roots: Arc<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let certificate = ParsedCertificate::try_from(certificate)?;
        let (roots, algorithms) = (&self.roots, self.algorithms.all);
        verify_server_cert_signed_by_trust_anchor(
            &certificate,
            roots,
            intermediates,
            now,
            algorithms,
        )
        .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
