//! TLS in front of the fake gateway.

use std::sync::Arc;
use std::{fs, io, thread};

use detent_tests::World;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio_rustls::TlsAcceptor;

/// Debian's and macOS's. A user's run loads all of these certificates, so the measured one does too.
const BUNDLES: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem"];

/// Points the world at HTTPS on loopback, with a new certificate.
pub fn secure(world: &mut World) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let system = BUNDLES.iter().find_map(|bundle| fs::read_to_string(bundle).ok()).unwrap_or_default();
    let trusted = world.write(world.elsewhere.join("trusted.pem"), system + &made.cert.pem());
    #[allow(deprecated, reason = "it is ring that Detent links")]
    let config = ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into()).unwrap();

    let runtime = Builder::new_current_thread().enable_io().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    world.set("providers.gw.base_url", format!("https://{}", listener.local_addr().unwrap()));
    world.export("SSL_CERT_FILE", trusted.to_str().unwrap());
    let (acceptor, gateway) = (TlsAcceptor::from(Arc::new(config)), world.gateway.url().replace("http://", ""));
    let accept = async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, acceptor.clone(), gateway.clone()));
        }
    };
    thread::spawn(move || runtime.block_on(accept));
}

async fn relay(client: TcpStream, acceptor: TlsAcceptor, gateway: String) -> io::Result<(u64, u64)> {
    let mut gateway = TcpStream::connect(gateway).await?;
    client.set_nodelay(true).and(gateway.set_nodelay(true))?;
    tokio::io::copy_bidirectional(&mut acceptor.accept(client).await?, &mut gateway).await
}
