//! The calls that the store makes to one member of etcd.

use prost::Message;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::metadata::MetadataValue;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use super::messages::{Found, KeyValue, Lease, MemberStatus, Number, Put, Range, Txn, TxnResponse};

#[derive(Clone)]
pub struct Client(Grpc<Channel>);

impl Client {
    /// Nothing is dialled until the first call. It needs a Tokio runtime.
    pub fn new(endpoint: &Endpoint) -> Self {
        Self(Grpc::new(endpoint.connect_lazy()).max_decoding_message_size(usize::MAX))
    }

    pub async fn get(self, range: Range) -> Result<Vec<KeyValue>, Status> {
        self.call("/etcdserverpb.KV/Range", range).await.map(|found: Found| found.entries)
    }

    pub async fn put(self, put: Put) -> Result<(), Status> {
        self.call("/etcdserverpb.KV/Put", put).await
    }

    pub async fn transact(self, txn: Txn) -> Result<TxnResponse, Status> {
        self.call("/etcdserverpb.KV/Txn", txn).await
    }

    pub async fn compact(self, revision: i64) -> Result<(), Status> {
        self.call("/etcdserverpb.KV/Compact", Number { value: revision }).await
    }

    pub async fn grant_lease(self, seconds: i64) -> Result<i64, Status> {
        self.call("/etcdserverpb.Lease/LeaseGrant", Number { value: seconds }).await.map(|lease: Lease| lease.id)
    }

    /// This call streams both ways. With one message each way, it is the same on the wire as any other.
    pub async fn keep_alive(self, lease: i64) -> Result<(), Status> {
        self.call("/etcdserverpb.Lease/LeaseKeepAlive", Number { value: lease }).await
    }

    pub async fn revoke(self, lease: i64) -> Result<(), Status> {
        self.call("/etcdserverpb.Lease/LeaseRevoke", Number { value: lease }).await
    }

    pub async fn database_bytes(self) -> Result<i64, Status> {
        self.call("/etcdserverpb.Maintenance/Status", ()).await.map(|status: MemberStatus| status.database_bytes)
    }

    async fn call<R>(mut self, method: &'static str, message: impl Message + 'static) -> Result<R, Status>
    where
        R: Message + Default + 'static,
    {
        let mut request = Request::new(message);
        // A member that has lost its leader then says so at once, where it would otherwise keep a call waiting.
        request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
        self.0.ready().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(self.0.unary(request, PathAndQuery::from_static(method), ProstCodec::default()).await?.into_inner())
    }
}
