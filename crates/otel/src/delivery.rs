//! Carries spans to the collector on a thread of their own, and counts those that arrive.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use detent_http::{Clients, cause_of, read_body, reqwest};
use detent_ports::{Error, async_trait};
use opentelemetry::trace::{Span as _, SpanBuilder, SpanContext, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, InstrumentationScope};
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, Span, SpanData, SpanExporter};
use tokio::runtime::Runtime;

use crate::wishes::Wishes;

const LARGEST_RESPONSE: usize = 1 << 16;
/// The longest that the end of a process waits for a collector.
const LAST_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Pipeline {
    provider: SdkTracerProvider,
    tally: Arc<Tally>,
}

#[derive(Debug, Default)]
struct Tally {
    undelivered: AtomicUsize,
    latest_fault: Mutex<Option<String>>,
}

/// Starts spans.
pub(crate) struct Source {
    tracer: SdkTracer,
    tally: Arc<Tally>,
}

impl Pipeline {
    pub fn start(wishes: &Wishes) -> Result<Self, Error> {
        if wishes.wants_grpc {
            let hint = "set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and the collector's HTTP port, usually 4318";
            return Err(Error::new("Detent does not speak OTLP over gRPC").hint(hint));
        }
        let tally = Arc::<Tally>::default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
        let courier = Courier {
            runtime: Some(runtime),
            clients: Clients::default(),
            timeout: wishes.timeout,
            tally: tally.clone(),
        };
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
        let exporter = exporter.with_http_client(courier).build().map_err(Error::new)?;
        let resource =
            if wishes.names_service { Resource::builder() } else { Resource::builder().with_service_name("detent") };
        Ok(Self::to(exporter, resource.build(), tally))
    }

    fn to(exporter: impl SpanExporter + 'static, resource: Resource, tally: Arc<Tally>) -> Self {
        let counted = Counted { exporter, tally: tally.clone() };
        Self {
            provider: SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(counted).build(),
            tally,
        }
    }

    #[cfg(test)]
    pub fn for_test(exporter: impl SpanExporter + 'static) -> Self {
        Self::to(exporter, Resource::builder_empty().build(), Arc::default())
    }

    pub fn source(&self) -> Source {
        let scope = InstrumentationScope::builder("detent").with_version(env!("CARGO_PKG_VERSION")).build();
        Source { tracer: self.provider.tracer_with_scope(scope), tally: self.tally.clone() }
    }

    pub fn finish(&self) -> Result<(), Error> {
        let in_time = self.provider.shutdown_with_timeout(LAST_WAIT).is_ok();
        let lost = self.tally.undelivered.load(Relaxed);
        let cause = self.tally.latest_fault.lock().unwrap_or_else(PoisonError::into_inner).take();
        let cause = cause.unwrap_or_else(|| match in_time {
            true => "they came faster than it took them; raise OTEL_BSP_MAX_QUEUE_SIZE".into(),
            false => format!("it did not answer within {} seconds", LAST_WAIT.as_secs()),
        });
        match lost {
            0 => Ok(()),
            _ => Err(Error::new(format!("{lost} spans did not reach the OTLP collector: {cause}"))),
        }
    }
}

impl Source {
    pub fn start(&self, span: SpanBuilder, parent: &SpanContext) -> Span {
        let parent = match parent.is_valid() {
            true => Context::new().with_remote_span_context(parent.clone()),
            false => Context::new(),
        };
        let span = self.tracer.build_with_context(span, &parent);
        self.tally.undelivered.fetch_add(span.span_context().is_sampled().into(), Relaxed);
        span
    }
}

#[derive(Debug)]
struct Counted<E> {
    exporter: E,
    tally: Arc<Tally>,
}

impl<E: SpanExporter> SpanExporter for Counted<E> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        self.exporter.export(batch).await.inspect(|()| _ = self.tally.undelivered.fetch_sub(spans, Relaxed))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

/// Detent's own HTTP client, with its certificates and proxies. The SDK's thread has no runtime, so this brings one.
#[derive(Debug)]
struct Courier {
    runtime: Option<Runtime>,
    clients: Clients,
    timeout: Duration,
    tally: Arc<Tally>,
}

impl Courier {
    async fn send(&self, request: Request<Bytes>) -> reqwest::Result<Response<Bytes>> {
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(self.timeout);
        let received = self.clients.get(request.url())?.execute(request).await?;
        let (status, headers) = (received.status(), received.headers().clone());
        let mut response = Response::new(read_body(received, LARGEST_RESPONSE).await?.bytes.into());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

#[async_trait]
impl HttpClient for Courier {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let sent = self.runtime.as_ref().ok_or("the exporter has ended")?.block_on(self.send(request));
        let fault = match &sent {
            Ok(response) => (!response.status().is_success()).then(|| format!("it answered {}", response.status())),
            Err(error) => Some(cause_of(error)),
        };
        if fault.is_some() {
            *self.tally.latest_fault.lock().unwrap_or_else(PoisonError::into_inner) = fault;
        }
        Ok(sent?)
    }
}

impl Drop for Courier {
    /// A name that is still being looked up must not hold up the end of the process.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
