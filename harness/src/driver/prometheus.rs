//! Asks the scenario's Prometheus about each measured window.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use meshcost_core::query::Answer;
use meshcost_core::scenario::{Prometheus, Source};
use reqwest::Url;

use super::supplies;
use crate::failure::{Failure, Result, with_causes};
use crate::output;
use crate::target::Target;

const DEADLINE: Duration = Duration::from_secs(10);

/// The Prometheus of one arm.
pub struct Oracle<'a, T> {
    pub prometheus: &'a Prometheus,
    pub target: &'a T,
    pub arm: usize,
}

impl<T: Target> Oracle<'_, T> {
    async fn fetch(&self, parameters: &[(&str, String)]) -> Result<(u16, String), String> {
        let url = |base: &str| {
            Url::parse_with_params(&format!("{base}/api/v1/query"), parameters)
                .map_err(|e| e.to_string())
        };
        let url = match &self.prometheus.source {
            Source::Url(base) => url(base)?,
            Source::Service { namespace, name, port } => {
                let url = url(&format!(
                    "http://api/api/v1/namespaces/{namespace}/services/{name}:{port}/proxy"
                ))?;
                let path = format!("{}?{}", url.path(), url.query().unwrap_or_default());
                return self.target.get(self.arm, &path).await;
            }
        };
        let mut client = reqwest::Client::builder().timeout(DEADLINE);
        if url.scheme() == "http" {
            // In a pod there is no CA bundle, and none is needed.
            client = client.tls_certs_only([]);
        }
        let failed = |error: reqwest::Error| with_causes(&error.without_url());
        let mut request = client.build().map_err(failed)?.get(url);
        if let Some(token) = &self.prometheus.token {
            let token =
                supplies::reveal(token, self.target, self.arm).await.map_err(|f| f.message)?;
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(failed)?;
        Ok((response.status().as_u16(), response.text().await.map_err(failed)?))
    }

    async fn ask(&self, query: String, time: Option<f64>, by: &[String]) -> Answer {
        let time = time.map(|time| ("time", format!("{time:.3}")));
        let parameters: Vec<_> = [("query", query)].into_iter().chain(time).collect();
        match self.fetch(&parameters).await {
            Ok((status, body)) => Answer::read(status, &body, by),
            Err(cause) => Answer::Error(cause),
        }
    }

    /// Its own time, since its clock may not be this machine's.
    async fn now(&self) -> Result<f64, String> {
        match self.ask("time()".into(), None, &[]).await {
            Answer::Error(cause) => Err(cause),
            answer => {
                answer.numbers().first().map(|(_, now)| *now).ok_or("it gives no time".into())
            }
        }
    }

    /// Fails if it cannot be reached, and warns of a query that it rejects.
    pub async fn check(&self) -> Result<()> {
        self.now().await.map_err(|cause| {
            Failure::measurement(format!("cannot query Prometheus: {cause}")).remedy(
                "check `prometheus:` in the scenario; a Service needs `get` on services/proxy",
            )
        })?;
        for (name, query) in &self.prometheus.queries {
            let text = query.text("meshcost", Duration::from_mins(1));
            if let Answer::Error(cause) = self.ask(text, None, &query.by).await {
                output::warning(&format!("Prometheus rejects the query {name}: {cause}"));
            }
        }
        Ok(())
    }

    /// Every query, as of the end of the window.
    pub async fn answers(
        &self,
        namespace: &str,
        window: &Range<Instant>,
    ) -> BTreeMap<String, Answer> {
        let end = self.now().await.map(|now| now - window.end.elapsed().as_secs_f64());
        let mut answers = BTreeMap::new();
        for (name, query) in &self.prometheus.queries {
            let text = query.text(namespace, window.end - window.start);
            let answer = match &end {
                Ok(end) => self.ask(text, Some(*end), &query.by).await,
                Err(cause) => Answer::Error(cause.clone()),
            };
            answers.insert(name.clone(), answer);
        }
        answers
    }
}
