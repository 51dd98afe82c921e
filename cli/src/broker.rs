//! An MQTT broker inside this process, on loopback.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use rmqtt::{
    context::ServerContext,
    hook::{Handler, HookResult, Parameter, ReturnType, Type},
    net::Builder,
    server::MqttServer,
    types::AuthResult,
};
use setsort_proto::{
    MAX_MESSAGE_BYTES,
    node::{BrokerAddress, Secret, process},
};
use subtle::ConstantTimeEq;
use tokio::runtime::Runtime;

const QUEUED_PER_CLIENT: usize = 100_000;

/// Runs until it is dropped, which also ends its connections.
#[derive(Debug)]
pub struct EmbeddedBroker {
    pub address: BrokerAddress,
    runtime: Option<Runtime>,
}

impl EmbeddedBroker {
    /// Port 0 takes any free one.
    pub async fn start(port: u16) -> Result<Self> {
        Self::with_login(port, None).await
    }

    /// With a user's name and password, it admits nobody else.
    pub async fn with_login(port: u16, login: Option<(String, Secret)>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listening = runtime.spawn(listen(port, login));
        let address = BrokerAddress { host: Ipv4Addr::LOCALHOST.to_string(), port, uses_tls: false };
        let mut broker = Self { address, runtime: Some(runtime) };
        broker.address.port = listening.await?.context("cannot start the embedded broker")?;
        Ok(broker)
    }
}

/// As a process of its own. It prints its address, and runs until its standard input closes.
pub fn run(port: u16) -> Result<()> {
    process::block_on(async {
        let (stop, broker) = (process::stop_requested(true)?, EmbeddedBroker::start(port).await?);
        println!("{}", broker.address);
        stop.await;
        Ok(())
    })
}

impl Drop for EmbeddedBroker {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct LoginCheck(String, Secret);

#[async_trait::async_trait]
impl Handler for LoginCheck {
    async fn hook(&self, parameter: &Parameter, earlier: Option<HookResult>) -> ReturnType {
        let Parameter::ClientAuthenticate(client) = parameter else { return (true, earlier) };
        let password = client.password().map_or(&[][..], |password| password);
        let fits =
            client.username().is_some_and(|name| **name == *self.0) && password.ct_eq(self.1.0.as_bytes()).into();
        let verdict = if fits { AuthResult::Allow(false, None) } else { AuthResult::BadUsernameOrPassword };
        (false, Some(HookResult::AuthResult(verdict)))
    }
}

async fn listen(port: u16, login: Option<(String, Secret)>) -> Result<u16> {
    // The load check turns clients away whenever the machine is busy.
    let context = ServerContext::new().busy_check_enable(false).build().await;
    rmqtt_retainer::register(&context, true, false).await?;
    let is_open = login.is_none();
    if let Some((username, password)) = login {
        let hooks = context.extends.hook_mgr().register();
        hooks.add(Type::ClientAuthenticate, Box::new(LoginCheck(username, password))).await;
        hooks.start().await;
    }
    let listener = Builder::new()
        .allow_anonymous(is_open)
        .laddr(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
        .nodelay(true)
        .reuseaddr(Some(true))
        .max_packet_size(2 * MAX_MESSAGE_BYTES as u32)
        .max_mqueue_len(QUEUED_PER_CLIENT)
        .bind()?
        .tcp()?;
    let port = listener.local_addr()?.port();
    MqttServer::new(context).listener_by_id(listener, port).build().start();
    Ok(port)
}
