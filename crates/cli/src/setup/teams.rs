//! Named agents: the tools, prompt and model that each one gets.

use std::sync::Arc;

use detent_core::{Brief, Opening, Origin, ToolSpec};
use detent_ports::{Error, Screen, Tool};
use detent_runtime::Binding;
use detent_teams::{Delegate, Role, Roster};

use super::Setup;
use super::agent::{ToolsOnOffer, chosen};
use super::models::ProviderEntry;

impl Setup<'_> {
    /// The tools that are enabled, `delegate` among them, and the agents that it starts.
    /// `absent` is what the tools of left-out MCP servers would begin with.
    pub(super) fn staff(
        &self,
        mut tools: ToolsOnOffer,
        absent: &[String],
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
            let tools: Vec<ToolSpec> = all.iter().copied().filter(is_its).cloned().collect();
            let system = screen.mask(&self.system_prompt(tools.iter(), &role.system)).into_owned();
            let brief = Brief {
                opening: Opening { system, tools },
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
