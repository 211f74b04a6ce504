//! Named agents, flows and checks on the answer, from the configuration and the flags.

use std::path::Path;
use std::sync::Arc;

use detent_core::{Brief, Demands, Origin, ToolSpec};
use detent_ports::{Error, Exec, Screen, Tool};
use detent_runtime::{Agent, Binding};
use detent_teams::{Delegate, Graph, Instructions, Role, Roster, Source, Verify};

use super::Setup;
use super::models::ProviderEntry;
use super::tools::{ToolsOnOffer, chosen};
use crate::terminal::note;

/// What a run follows, and what its answer must meet.
#[derive(Clone)]
pub(crate) struct Plan {
    pub demands: Demands,
    graph: Option<Arc<Graph>>,
}

impl Plan {
    pub fn new(setup: &Setup, flow: Option<&Source>, demands: Demands) -> Result<Self, Error> {
        let graph = flow.map(|source| Graph::new(source, &setup.config.agents, &demands)).transpose()?;
        Ok(Self { demands, graph: graph.map(Arc::new) })
    }

    /// Sets the usual agent to this plan, in the role of the named one.
    pub fn assign(&self, mut agent: Agent, name: Option<&str>, roster: Arc<Roster>) -> Result<Agent, Error> {
        if self.verifies() && agent.own_tools.is_empty() {
            return Err(Error::new("`verify` needs the tool `run_shell`, which this program lacks"));
        }
        if let Some(name) = name {
            agent.opening = roster.brief(name)?.opening.clone();
            agent.tools.retain(|tool| agent.opening.tools.iter().any(|own| own.name == tool.spec().name));
        }
        let flow = self.graph.clone().map(|graph| graph.staffed(agent.opening.clone(), roster));
        Ok(Agent { flow, demands: self.demands.clone(), ..agent })
    }

    /// A flow and the demands are journaled as they are, and a mask would change their meaning.
    pub fn refuse_secrets(&self, flow: Option<&Source>, screen: &dyn Screen) -> Result<(), Error> {
        let flow = flow.into_iter().flat_map(Source::texts).map(|text| ("`--flow`", text));
        let verify = self.demands.verify.iter().map(|command| ("`--verify`", command.clone()));
        let schema = self.demands.output_schema.iter().map(|schema| ("`--output-schema`", schema.to_string()));
        let Some((flag, _)) = flow.chain(verify).chain(schema).find(|(_, text)| screen.mask(text) != *text) else {
            return Ok(());
        };
        let hint = "take it out; a command can read it from a variable that `env` in [sandbox] names";
        Err(Error::new("it holds a secret, which would be stored with the run").within(flag).hint(hint))
    }

    /// Refuses a sandbox in which the answer could not be verified.
    pub async fn admit(&self, exec: &dyn Exec) -> Result<(), Error> {
        if self.verifies() { Verify::admit(exec).await } else { Ok(()) }
    }

    fn verifies(&self) -> bool {
        self.demands.verify.is_some() || self.graph.as_ref().is_some_and(|graph| graph.verifies())
    }
}

/// The tools that the core calls by itself. `tools` are all that there are, enabled or not.
pub(super) fn own_tools(tools: &ToolsOnOffer) -> ToolsOnOffer {
    let shell = tools.iter().filter(|tool| tool.spec().name == "run_shell");
    shell.map(|shell| Arc::new(Verify::new(shell.clone())) as Arc<dyn Tool>).collect()
}

impl Setup<'_> {
    pub(super) fn instructions(&self) -> Instructions {
        let home = self.host.env.get("HOME").map(Path::new).filter(|home| home.is_absolute());
        let found = Instructions::gather(&self.host.workspace, self.heeds_workspace, home);
        found.notes.iter().for_each(|text| note(&format!("note: {text}")));
        found
    }

    /// The tools that are enabled, `delegate` among them, and the agents that it starts.
    /// `absent` is what the tools of left-out MCP servers would begin with.
    pub(super) fn staff(
        &self,
        mut tools: ToolsOnOffer,
        absent: &[String],
        instructions: &Instructions,
        screen: &dyn Screen,
    ) -> Result<(ToolsOnOffer, Arc<Roster>), Error> {
        let agents = &self.config.agents;
        detent_teams::check_agents(agents).map_err(|bad| self.locate(bad, &["agents"]))?;
        let delegate = Delegate::describe(agents);
        let all: Vec<&ToolSpec> = tools.iter().map(|tool| tool.spec()).chain(&delegate).collect();
        if delegate.is_some() && tools.iter().any(|tool| tool.spec().name == Delegate::NAME) {
            return Err(Error::new("two tools are named `delegate`").hint("rename your own"));
        }
        let enabled = chosen(&all, self.config.tools.enabled.as_deref(), absent);
        let enabled = enabled.map_err(|error| self.locate(error, &["tools", "enabled"]))?;

        let brief = |(name, role): (&String, &Role)| {
            let own = chosen(&all, role.tools.as_deref(), absent);
            let own = own.map_err(|error| self.locate(error, &["agents", name, "tools"]))?;
            let is_its = |tool: &&ToolSpec| own.contains(&tool.name) && enabled.contains(&tool.name);
            let brief = Brief {
                opening: self.opening(all.iter().copied().filter(is_its), instructions, &role.system, screen),
                agent: Some(name.clone()),
                model: self.own_model(name, role)?.map(|(entry, model)| entry.profile(&model).origin),
                max_steps: role.max_steps.map(Into::into),
                ..Brief::default()
            };
            Ok((name.clone(), brief))
        };
        let roster = Arc::new(Roster(agents.iter().map(brief).collect::<Result<_, Error>>()?));

        tools.extend(delegate.map(|spec| Arc::new(Delegate::new(spec, roster.clone())) as Arc<dyn Tool>));
        tools.retain(|tool| enabled.contains(&tool.spec().name));
        for tool in &tools {
            tool.check().map_err(|error| error.within(format_args!("the tool `{}`", tool.spec().name)))?;
        }
        Ok((tools, roster))
    }

    /// The agents' own models, but for those in the run's `chain`.
    pub(super) fn other_models(&self, chain: &[Binding]) -> Result<Vec<Binding>, Error> {
        let mut models = chain.to_vec();
        for (name, role) in &self.config.agents {
            let Some((entry, model)) = self.own_model(name, role)? else { continue };
            self.bind(&entry, &model, &mut models).map_err(|error| error.within(format_args!("agent `{name}`")))?;
        }
        Ok(models.split_off(chain.len()))
    }

    /// The models without a known price, of the run's `chain` and of the agents.
    pub fn unpriced(&self, chain: &[Binding]) -> Result<Vec<Origin>, Error> {
        let others = self.other_models(chain)?;
        let unpriced = chain.iter().chain(&others).filter(|model| model.profile.price.is_none());
        Ok(unpriced.map(|model| model.profile.origin.clone()).collect())
    }

    fn own_model(&self, name: &str, role: &Role) -> Result<Option<(ProviderEntry, String)>, Error> {
        let resolved = role.model.as_deref().map(|model| self.resolve(model)).transpose();
        resolved.map_err(|error| self.locate(error, &["agents", name, "model"]))
    }
}
