//! An option for each row of the engine's table of settings.

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgMatches, Command};
use softwarp_engine::settings::{SETTINGS, Setting};
use softwarp_engine::{Engine, Settings, profile};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

/// The settings that options or variables gave, by the name of the variable.
pub struct SettingOptions(BTreeMap<String, OsString>);

impl SettingOptions {
    pub fn variables(&self) -> &BTreeMap<String, OsString> {
        &self.0
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        Ok(Settings::from_variables(|name| self.0.get(name).cloned())?)
    }

    /// Fails where the platform would refuse these settings.
    pub fn engine(&self) -> anyhow::Result<Arc<Engine>> {
        let settings = self.settings()?;
        softwarp_engine::start_log(&settings);
        Ok(Engine::new(settings)?)
    }
}

fn option(setting: &'static Setting) -> Arg {
    let check = |text: OsString| setting.assign(&mut Settings::default(), &text).map(|()| text);
    let default = if setting.default.is_empty() { String::new() } else { format!(" [default: {}]", setting.default) };
    Arg::new(setting.variable())
        .long(setting.option())
        .value_name(setting.value_name)
        .value_parser(OsStringValueParser::new().try_map(check))
        .help(format!("{}{default} [variable: {}]", setting.help(), setting.variable()))
        .help_heading("Settings")
}

/// Makes a path absolute, since the program may change its directory before it uses OpenCL.
fn anchored(setting: &Setting, text: OsString) -> OsString {
    let is_path = ["FILE", "FOLDER"].iter().any(|kind| setting.value_name.contains(kind));
    let is_name = setting.value_name.contains("NAME") && profile::SHIPPED.iter().any(|(name, _)| text == *name);
    if is_path && !is_name && text != "-" { std::path::absolute(&text).map_or(text, Into::into) } else { text }
}

impl clap::Args for SettingOptions {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |setting: &Setting| {
            let variable = setting.variable();
            let text = matches.get_one::<OsString>(&variable).cloned().or_else(|| std::env::var_os(&variable))?;
            Some((variable, anchored(setting, text)))
        };
        Ok(Self(SETTINGS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}
