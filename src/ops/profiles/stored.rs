//! Reading and writing the `profiles` part of the settings file.

use std::collections::BTreeMap;

use super::change::ProfileChange;
use super::profile::Profile;
use crate::base::document::Lenient;
use crate::base::settings::Settings;
use crate::base::{Error, Result, text};

const SECTION: &str = "profiles";

type StoredProfiles = BTreeMap<String, Lenient<Profile>>;

/// Every profile, by name.
pub fn list(settings: &Settings) -> Result<BTreeMap<String, Profile>> {
    let profiles: StoredProfiles = settings.section(SECTION)?;
    Ok(profiles.into_iter().map(|(name, Lenient(profile))| (name, profile)).collect())
}

/// One profile.
pub fn get(settings: &Settings, name: &str) -> Result<Profile> {
    let profiles: StoredProfiles = settings.section(SECTION)?;
    let name = stored_name(&profiles, name)?;
    let Lenient(profile) = &profiles[&name];
    Ok(profile.clone())
}

/// Creates or changes a profile.
pub fn save(settings: &Settings, name: &str, change: ProfileChange) -> Result<Profile> {
    if name.trim().is_empty() {
        return Err(Error::invalid("a profile needs a name"));
    }
    settings.edit_section(SECTION, |profiles: &mut StoredProfiles| {
        let name = stored_name(profiles, name).unwrap_or_else(|_| name.trim().to_owned());
        let Lenient(profile) = profiles.entry(name).or_default();
        change.apply_to(profile)?;
        Ok(profile.clone())
    })
}

/// Deletes a profile, unless it is the default.
pub fn remove(settings: &Settings, name: &str) -> Result<()> {
    let is_default = settings.read("default_profile", |default| Ok(text::same_word(default, name)))?;
    if is_default == Some(true) {
        return Err(Error::refused(format!("'{name}' is the default profile"))
            .hint("first run `clawteam config set default_profile ''`, and unset CLAWTEAM_DEFAULT_PROFILE"));
    }
    settings.edit_section(SECTION, |profiles: &mut StoredProfiles| {
        let name = stored_name(profiles, name)?;
        profiles.remove(&name);
        Ok(())
    })
}

/// The name in the file that `typed` stands for. The exact spelling comes before any other.
fn stored_name(profiles: &StoredProfiles, typed: &str) -> Result<String> {
    let alike = profiles.keys().filter(|name| text::same_word(name, typed));
    match alike.min_by_key(|name| *name != typed) {
        Some(name) => Ok(name.clone()),
        None => Err(Error::not_found(format!("there is no profile '{typed}'"))
            .hint("create it with `clawteam profile set`")
            .suggest(typed, profiles.keys().map(String::as_str))),
    }
}
