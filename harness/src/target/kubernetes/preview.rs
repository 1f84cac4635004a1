//! What `--dry-run` prints: every object, with stand-ins for what only the cluster can say.

use std::fmt::Write;

use serde_json::json;

use super::blueprint::{Blueprint, Room, document};
use super::scene::Scene;
use super::seats::Seats;

impl Blueprint {
    pub fn manifests(&self) -> String {
        let shown = Self { token: "TOKEN".into(), ..self.clone() };
        let seats = Seats::stand_ins();
        let mut text = String::new();
        for room in self.rooms() {
            if self.makes_namespaces() {
                text += &document(&self.namespace(room));
            }
            text += &(document(&self.lease(room)) + &document(&self.account(room)));
            // They may hold Secrets.
            for extra in self.extras(room) {
                let kind = extra.types.as_ref().map(|types| &types.kind);
                let _ = writeln!(
                    text,
                    "# And your own {}",
                    json!({"kind": kind, "name": extra.metadata.name})
                );
            }
            match room {
                Room::Meter => {
                    text.extend(
                        [&seats.client, &seats.bff]
                            .map(|node| document(&shown.meter(node, 0, true))),
                    );
                }
                Room::Arm(arm) => text += &shown.of_arm(arm, &seats),
            }
        }
        if let Some(room) = self.injector_room() {
            text += &document(&self.service(room, "injector"));
            text += &document(&shown.injector(room, 0, &seats.client));
            text += &document(&self.webhook(room, ""));
        }
        text
    }

    /// Each object once, however many tests make it.
    fn of_arm(&self, arm: usize, seats: &Seats) -> String {
        let service = |app: &String| document(&self.service(Room::Arm(arm), app));
        let mut documents: Vec<String> = self.chain().iter().map(service).collect();
        for test in &self.scenario.tests {
            let scene = Scene { blueprint: self, arm, number: 0, test, seats };
            let servers = scene.servers(&|app| format!("{}-SERVICE-IP:8080", app.to_uppercase()));
            let own = scene.own_objects().into_iter().map(|(object, adapted)| {
                let named = json!({"kind": object.kind, "name": object.name});
                if object.is_secret() {
                    format!("# And your own {named}\n")
                } else {
                    document(&adapted)
                }
            });
            let all =
                (scene.services().iter().map(document).chain(scene.ingress().iter().map(document)))
                    .chain(own)
                    .chain(servers.iter().chain(&scene.senders()).map(document))
                    .collect::<Vec<_>>();
            for document in all {
                if !documents.contains(&document) {
                    documents.push(document);
                }
            }
        }
        documents.concat()
    }
}
